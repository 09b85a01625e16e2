-- Erases a chat's history and confirms it, once for each request.
--- use db/once
--- use pipeline/lib
--- use features/approvals/lib
--- use features/history/lib
if once.seen(args.event) then
  return answer(false)
end
history.clear(args.channel)
approvals.clear(args.channel)
queue_reply(args.channel, args.reply, args.user, args.anchor)
once.mark(args.event)
return answer(true)
