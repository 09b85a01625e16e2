-- Leases chats that have a reply to send or, failing that, a typing or preview frame.
--
-- `sending` stays above 0 until the sender knows what became of the part, so that whoever
-- takes over after a crash marks it as a possible repeat.
--- use lanes/claim

return claim("outbox", function(lane, first, state)
  if first then
    if first.first_part and not state.part then -- Back from `dead`.
      state.part = first.first_part
      redis.call("HSET", lane.state, "part", state.part)
    end
    redis.call("HINCRBY", lane.state, "sending", 1)
    return { entries = { first } }
  end
  local frame = redis.call("GETDEL", lane.frame)
  if frame then
    return { activity = frame }
  end
  advance(lane)
end)
