-- Deletes turns that are older than `age_ms`, in one batch of chats.
--
-- Whether there may be more.
--- use chats/lib
even_when_full()

local function trim(channel)
  local turns = key("history", channel)
  while true do
    local oldest = redis.call("LINDEX", turns, 0)
    if not oldest then
      chats.set(channel, { summary = "" })
      return redis.call("ZREM", key("histories"), channel)
    end
    local at = cjson.decode(oldest).at
    if at > now - args.age_ms then
      return redis.call("ZADD", key("histories"), at, channel)
    end
    redis.call("LPOP", turns)
  end
end

local channels = redis.call("ZRANGEBYSCORE", key("histories"), "-inf", now - args.age_ms, "LIMIT", 0, args.batch)
for _, channel in ipairs(channels) do
  trim(channel)
end
return answer(#channels > 0)
