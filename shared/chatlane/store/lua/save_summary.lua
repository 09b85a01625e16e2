-- Keeps a summary and charges for it.
--
-- args  channel, serial, covered (turns), summary, user, day, spending
--
-- false if there is none, it came too late, or this call is a repeat.
--- use epoch
--- use usage
--- use trail
local chat = key("chat", args.channel)
if tonumber(redis.call("HGET", chat, "summarising") or 0) ~= args.serial then
  return answer(false)
end
redis.call("HDEL", chat, "summarising")
charge(args.day, args.user, args.channel, args.spending)
tally(count_tokens({}, args.spending))
if not (args.summary and is_current(args.channel, args.serial)) then
  return answer(false)
end
if args.summary ~= "" then
  redis.call("HSET", chat, "summary", args.summary)
end
redis.call("HINCRBY", chat, "unsummarised", 0 - args.covered)
redis.call("ZREM", key("summaries"), args.channel)
return answer(true)
