-- Hands a lane back with its entries in place.
--
-- args  kind, channel, token, delay_ms, why
--       state     fields to keep for the next holder
--       notice    a reply to queue, for `user`
--       activity  a last frame to show
--
-- false if the lease was lost, and nothing changed.
--- use replies
--- use activity
--- use trail
local lane = lane_of(args.kind, args.channel)
if not holds(lane, args.token) then
  return answer(false)
end
even_when_full()

end_lease(lane)
write_hash(lane.state, args.state)
-- Once for each cause, however often the lane is put off for it.
if args.why ~= "" and args.why ~= "pacing" and redis.call("HGET", lane.state, "traced") ~= args.why then
  local first = read_entries(lane.stream, 1)[1]
  if first then
    redis.call("HSET", lane.state, "traced", args.why)
    trace(args.channel, { event = "put off", turn = first.turn or first.id, reason = args.why })
  end
end
local stopped = args.kind == "inbox" and redis.call("EXISTS", key("stop", args.channel)) == 1
put_off(lane, instant + (stopped and 0 or args.delay_ms), args.why)
-- Also for later: a consumer has to learn when to look again.
wake(lane.wake)
if args.activity then
  show(args.channel, args.activity)
end
if args.notice and not stopped then
  queue_reply(args.channel, args.notice, args.user)
end
return answer(true)
