--- use lanes
local SEEN_MS = 48 * 3600 * 1000

-- True once for each platform event.
local function first_time(event)
  return redis.call("SET", key("seen", event), 1, "NX", "PX", SEEN_MS) ~= false
end

-- `anchor` asks the sender to tie the reply to its question, whose entry id is `turn`.
local function queue_reply(channel, json, user, anchor, turn)
  append(lane_of("outbox", channel), { json = json, user = user, anchor = anchor and 1 or nil, turn = turn })
end
