-- Erases a chat's history and confirms it, once for each request.
--
-- args  channel, event, user, reply, anchor
--- use replies
--- use epoch
even_when_full()
if not first_time(args.event) then
  return answer(false)
end
redis.call("DEL", key("history", args.channel), key("approvals", args.channel))
redis.call("ZREM", key("histories"), args.channel)
raise_epoch(args.channel)
queue_reply(args.channel, args.reply, args.user, args.anchor)
return answer(true)
