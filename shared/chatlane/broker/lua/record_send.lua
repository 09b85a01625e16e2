-- Records how far a reply has got.
--
-- args  channel, token, lease_ms
--       entry      absent if only a frame was shown
--       turn       the inbox entry that it answers, if any
--       next_part  where to resume; absent when the entry is finished, which ends the lease
--       failure    why a copy goes to `dead`
--
-- false if the lease was lost, and nothing changed.
--- use lanes
--- use trail
local lane = lane_of("outbox", args.channel)
if not holds(lane, args.token) then
  return answer(false)
end
if args.next_part and args.next_part <= tonumber(redis.call("HGET", lane.state, "part") or 0) then
  return answer(true)
end
even_when_full()

if args.failure then
  local first_part = redis.call("HGET", lane.state, "part") or nil
  bury(lane, args.entry, args.failure, { first_part = first_part, end_part = args.next_part })
end
if args.failure or (args.entry and not args.next_part) then
  local event = args.failure and "undelivered" or "delivered"
  trace(args.channel, { event = event, turn = args.turn, reason = args.failure })
  tally({ [event] = 1 })
  -- Counted in a row, so that schedules end in a chat that has blocked or removed the bot.
  local chat = key("chat", args.channel)
  if not args.failure then
    redis.call("HDEL", chat, "undelivered")
  elseif redis.call("EXISTS", chat) == 1 then
    redis.call("HINCRBY", chat, "undelivered", 1)
  end
end
if args.next_part then
  redis.call("HSET", lane.state, "part", args.next_part, "tries", 0, "unanswered", 0, "crashes", 0)
  redis.call("ZADD", lane.leased, now + args.lease_ms, args.channel)
else
  if args.entry then
    redis.call("XDEL", lane.stream, args.entry)
  end
  advance(lane)
end
return answer(true)
