-- Adds a record to a turn's journal, and charges what the turn has spent since the last one.
-- The journal lives in the lane's state, so it goes when the entry does.
--
-- Today's usage, or null if the turn has been stopped or restarted, or its lease is lost.
--- use features/usage/lib
local lane = lane_of("inbox", args.channel)
if not holds(lane, args.token) or stopped_entry(lane) == args.entry or must_restart(lane, args.token) then
  return "null"
end
even_when_full()
if redis.call("HSETNX", lane.state, "journal:" .. args.position, args.record) == 1 then
  usage.charge(args.day, args.user, args.channel, args.spending)
  chats.keep(args.channel, args.keep_ms)
end
return answer(usage.today(args.day, args.user))
