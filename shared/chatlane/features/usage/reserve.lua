-- Sets tokens aside for a call that is about to start.
--
-- Today's usage as reservations.take gives it, or null if the turn's lease is lost.
--- use features/usage/reservations
local wanted = args.wanted
if wanted.token and not holds(lane_of("inbox", args.name), wanted.token) then
  return "null"
end
even_when_full()
wanted.expires = wanted.lasts_ms and now + wanted.lasts_ms
return answer(reservations.take(args.day, args.caps, args.name, wanted))
