-- Extends a consumer's leases, and records that it is alive.
--
-- args  kind, queue, holder, about (JSON), lease_ms, leases (channel -> token)
--       cut_off  the leases that it held while it could not reach Redis
--
-- `lost`     channels that somebody else may hold by now: write nothing more
-- `stopped`  ids of entries that a user has stopped
--- use lanes
even_when_full()

-- Their holder lives, so those that ran out were no crash.
for channel, token in pairs(args.cut_off) do
  local lane = lane_of(args.kind, channel)
  if redis.call("HGET", lane.state, "lapsed") == token then
    redis.call("HDEL", lane.state, "lapsed")
    redis.call("HINCRBY", lane.state, "crashes", -1)
  end
end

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
