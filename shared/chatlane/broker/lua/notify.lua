-- Queues a reply that no turn produced.
--
-- args  channel, user, reply, anchor, queue_limit
--       event            reply once to this platform event
--       refusal          why the user's message was not taken, for the timeline
--       topic, quiet_ms  and say nothing more on this topic for so long
--
-- Whether it was queued.
--- use replies
--- use trail
if args.topic and redis.call("EXISTS", key("told", args.topic)) == 1 then
  return answer(false)
end
even_when_full()
if not first_time(args.event) or redis.call("XLEN", key("outbox", args.channel)) >= args.queue_limit then
  return answer(false)
end
if args.topic then
  redis.call("SET", key("told", args.topic), 1, "PX", args.quiet_ms)
end
if args.refusal then
  trace(args.channel, { event = "refused", user = args.user, reason = args.refusal })
end
queue_reply(args.channel, args.reply, args.user, args.anchor)
return answer(true)
