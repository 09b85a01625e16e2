-- Extends a consumer's leases, and records that it is alive.
--
-- args  kind, queue, holder, about (JSON), lease_ms, leases (channel -> token)
--
-- `lost`     channels that somebody else may hold by now: write nothing more
-- `stopped`  ids of entries that a user has stopped
--- use lanes
even_when_full()

local lost, stopped = {}, {}
for channel, token in pairs(args.leases) do
  local lane = lane_of(args.kind, channel)
  if holds(lane, token) then
    redis.call("ZADD", lane.leased, now + args.lease_ms, channel)
    local id = args.kind == "inbox" and redis.call("GET", key("stop", channel))
    if id then
      table.insert(stopped, id)
    end
  else
    table.insert(lost, channel)
  end
end

local live = key("live", args.queue)
redis.call("ZREMRANGEBYSCORE", live, "-inf", now)
redis.call("ZADD", live, now + args.lease_ms, args.holder)
redis.call("PEXPIRE", live, args.lease_ms)
redis.call("SET", key("consumer", args.holder), args.about, "PX", args.lease_ms)
return answer({ lost = unless_empty(lost), stopped = unless_empty(stopped) })
