--- use lanes
local FRAME_MS = 5000

-- Replace the chat's typing or preview frame. One that nobody sends in time just expires.
local function show(channel, frame)
  redis.call("SET", key("activity", channel), frame, "PX", FRAME_MS)
  offer(lane_of("outbox", channel))
end
