-- Stops a chat's first turn, or with `all` every turn, and confirms it.
--
-- args  channel, event, user, anchor, all
--       anyones  whether the user may stop other people's turns
--       turn     only this turn, from a stop button
--       replies  outcome -> JSON
--
-- "stopped", "idle", "forbidden" or "duplicate"
--- use replies
--- use turns
--- use trail
even_when_full()
if not first_time(args.event) then
  return answer("duplicate")
end

local lane = lane_of("inbox", args.channel)
local entries = read_entries(lane.stream, args.all and redis.call("XLEN", lane.stream) + 1 or BUNDLE_REACH + 1)
local first = entries[1]

-- A worker removes the entries that it holds itself, once it has seen the stop key.
local held = {}
if first and (is_leased(lane) or is_stopped(args.channel, first.id)) then
  for _, part in ipairs(turn_entries(lane, first)) do
    held[part.id] = true
  end
end

local function stop(entry)
  if not held[entry.id] then
    discard(lane, args.all and { entry } or turn_entries(lane, entry))
  elseif entry == first then
    redis.call("SET", key("stop", args.channel), entry.id)
    redis.call("DEL", key("activity", args.channel))
    redis.call("PUBLISH", key("stop"), entry.id)
  end
end

local outcome, first_removed = "idle", false
local already_stopping = first and is_stopped(args.channel, first.id)
for _, entry in ipairs(entries) do
  if not (already_stopping and held[entry.id]) then
    if args.turn and args.turn ~= serial_of(entry.id) then
      break
    elseif args.anyones or entry.user == args.user then
      stop(entry)
      outcome = "stopped"
      first_removed = first_removed or (entry == first and not held[entry.id])
    elseif outcome == "idle" then
      outcome = "forbidden"
    end
    if not args.all then
      break
    end
  end
end
if first_removed then
  advance(lane)
end

if outcome == "stopped" then
  trace(args.channel, { event = "stop requested", user = args.user })
end
if args.replies[outcome] then
  queue_reply(args.channel, args.replies[outcome], args.user, args.anchor)
end
return answer(outcome)
