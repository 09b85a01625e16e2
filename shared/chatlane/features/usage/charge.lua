-- Charges calls that no commit will, once, and ends the reservation that was made for them.
--- use features/usage/reservations
even_when_full()
if once.mark("charge:" .. args.id) then
  usage.charge_alone(args.day, args.user, args.channel, args.spending)
end
if args.frees then
  reservations.free(args.frees)
end
return answer(true)
