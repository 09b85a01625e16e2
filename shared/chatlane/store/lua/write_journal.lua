-- Adds a record to a turn's journal, and charges what the turn has spent since the last one.
-- The journal lives in the lane's state, so it goes when the entry does.
--
-- args  channel, token, entry, user, day, spending, position, record (JSON), keep_ms
--
-- Today's usage, or null if the turn has been stopped or its lease is lost.
--- use turns
--- use trail
--- use usage
local lane = lane_of("inbox", args.channel)
if not holds(lane, args.token) or is_stopped(args.channel, args.entry) then
  return "null"
end
even_when_full()
if redis.call("HSETNX", lane.state, "journal:" .. args.position, args.record) == 1 then
  charge(args.day, args.user, args.channel, args.spending)
  redis.call("PEXPIRE", key("chat", args.channel), args.keep_ms)
  tally(count_tokens({}, args.spending))
end
return answer(used_today(args.day, args.user))
