-- Undoes a claim whose answer never arrived, so that its lanes need not wait out the lease.
--- use lanes/lib
even_when_full()

for _, channel in ipairs(redis.call("ZRANGE", key("leased", args.queue), 0, -1)) do
  local lane = lane_of(args.kind, channel)
  if holds(lane, args.token) then
    end_lease(lane)
    if redis.call("HEXISTS", lane.state, "sending") == 1 then
      redis.call("HINCRBY", lane.state, "sending", -1)
    end
    set_due(lane, now)
  end
end
-- The claim may have taken the only wake-up.
wake(key("wake", args.queue))
return answer(true)
