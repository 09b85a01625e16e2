-- Empties a chat's lanes, and takes away any lease on them.
--
-- args  channel
--- use lanes
redis.call("DEL", key("stop", args.channel), key("activity", args.channel))
for _, kind in ipairs({ "inbox", "outbox", "downloads" }) do
  local lane = lane_of(kind, args.channel)
  redis.call("DEL", lane.stream)
  advance(lane)
end
return answer(true)
