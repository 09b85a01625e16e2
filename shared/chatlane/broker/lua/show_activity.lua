-- Publishes typing or preview frames for running turns. A full Redis refuses it.
--
-- args  frames  channel, token, entry, json
--- use activity
--- use turns

for _, frame in ipairs(args.frames) do
  if holds(lane_of("inbox", frame.channel), frame.token) and not is_stopped(frame.channel, frame.entry) then
    show(frame.channel, frame.json)
  end
end
return answer(true)
