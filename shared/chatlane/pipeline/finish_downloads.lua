-- Ends a batch of downloads, and lets the turn that waited for them start.
--- use lanes/lib
local lane = lane_of("downloads", args.channel)
if not holds(lane, args.token) then
  return answer(false)
end
redis.call("XDEL", lane.stream, unpack(args.entries))
advance(lane)
resume(lane_of("inbox", args.channel), "files")
return answer(true)
