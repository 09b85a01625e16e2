-- Lets a tool run for a user without asking. A turn that /forget has ended can store nothing.
--- use lanes/lib
if not holds(lane_of("inbox", args.channel), args.token) then
  return answer(false)
end
even_when_full()
redis.call("HSET", key("allowed", args.user), args.tool_id, args.tool_name)
return answer(true)
