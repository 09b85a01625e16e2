-- The first value that was offered for an event.
--- use db/once
once.mark(args.event, args.value)
return answer(once.seen(args.event))
