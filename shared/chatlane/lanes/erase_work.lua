-- Erases a user's entries from one channel's lanes, and ends any work on them.
--- use lanes/rebuild
redis.call("DEL", lane_of("outbox", args.channel).frame)

for _, kind in ipairs(LANE_KINDS) do
  local lane = lane_of(kind, args.channel)
  local first = read_entries(lane.stream, 1)[1]
  rebuild(lane.stream, args.user)
  if first and first.user == args.user then
    local token = redis.call("HGET", lane.state, "token")
    if token and lane.stop then
      redis.call("SET", key("revoked", args.channel, token), 1, "PX", HOUR_MS)
      signal_stop(lane, first.id)
    end
    -- This takes the lease away, with all that its holder kept in the lane's state.
    advance(lane)
  end
end
return answer(true)
