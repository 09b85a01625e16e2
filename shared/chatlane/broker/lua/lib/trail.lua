-- What operators see afterwards. It holds no message text.
local TRAIL_EVENTS, TRAIL_MS, MINUTE_STATS_MS = 100, 48 * 3600 * 1000, 25 * 3600 * 1000
local RECENT_CHATS = 1000

-- Add an event to the chat's timeline.
local function trace(channel, event)
  local timeline = key("timeline", channel)
  event.at = now
  if redis.call("RPUSH", timeline, cjson.encode(event)) > TRAIL_EVENTS then
    redis.call("LPOP", timeline)
  end
  redis.call("PEXPIRE", timeline, TRAIL_MS)
  if event.event ~= "delivered" and redis.call("ZADD", key("timelines"), now, channel) == 1 then
    redis.call("ZREMRANGEBYRANK", key("timelines"), 0, -RECENT_CHATS - 1)
  end
end

-- Add to the counters of this minute and of all time.
local function tally(amounts)
  local minute = key("stats", math.floor(now / 60000))
  for name, amount in pairs(amounts) do
    if amount ~= 0 then
      redis.call("HINCRBY", minute, name, amount)
      redis.call("HINCRBY", key("stats"), name, amount)
    end
  end
  redis.call("PEXPIRE", minute, MINUTE_STATS_MS)
end
