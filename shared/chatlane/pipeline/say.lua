-- Queues a message that no turn produced, once for each event. A full Redis refuses it.
--
-- "queued", "repeated", "key_reused" or "queue_full"
--- use db/once
--- use chats/lib
--- use pipeline/last_turn
--- use pipeline/lib
--- use features/history/lib
local earlier = once.seen(args.event)
if earlier then
  return answer(earlier == args.digest and "repeated" or "key_reused")
elseif redis.call("XLEN", lane_of("outbox", args.channel).stream) >= args.queue_limit then
  return answer("queue_full")
end
once.mark(args.event, args.digest)
queue_reply(args.channel, args.reply, args.channel)
last_turn.drop(args.channel) -- This is the last turn from here on.
bookkeeping(history.append_said, args.channel, args.channel, cjson.decode(args.reply).text or "")
chats.keep(args.channel, args.keep_ms)
chats.note_user(args.channel, args.channel, args.keep_ms)
return answer("queued")
