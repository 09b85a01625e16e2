-- Queues a reply that no turn produced.
--
--
-- Whether it was queued.
--- use db/once
--- use pipeline/lib
--- use features/timeline/lib
if args.topic and once.is_quiet(args.topic) then
  return answer(false)
end
even_when_full()
if once.seen(args.event) or redis.call("XLEN", lane_of("outbox", args.channel).stream) >= args.queue_limit then
  return answer(false)
end
queue_reply(args.channel, args.reply, args.user, args.anchor)
once.mark(args.event)
if args.topic then
  once.keep_quiet(args.topic, args.quiet_ms)
end
if args.refusal then
  timeline.record(args.channel, { event = "refused", user = args.user, reason = args.refusal })
end
return answer(true)
