-- Moves a waiting approval into the turn that answers it, so that it is used once.
--
-- args  channel, token, serial (the answering entry's), user, id
--
-- outcome  "taken", with `json`
--          "foreign"  it is another user's
--          "early"    the answer was sent before the question
--          "gone"     used, expired, or from before /new
--- use lanes
--- use epoch
local lane, approvals = lane_of("inbox", args.channel), key("approvals", args.channel)
if not holds(lane, args.token) then
  return answer({ outcome = "gone" })
end
local taken = redis.call("HGET", lane.state, "approval")
if taken then
  return answer({ outcome = "taken", json = taken })
end

local record = redis.call("HGET", approvals, args.id)
local approval = record and cjson.decode(record)
if not approval or approval.expires < now or not is_current(args.channel, approval.serial) then
  return answer({ outcome = "gone" })
elseif approval.user ~= args.user then
  return answer({ outcome = "foreign" })
elseif args.serial < approval.serial then
  return answer({ outcome = "early" })
end
redis.call("HDEL", approvals, args.id)
redis.call("HSET", lane.state, "approval", approval.json)
return answer({ outcome = "taken", json = approval.json })
