-- Deletes lines that are older than `age_ms`, in one batch of chats.
--
-- Whether there may be more.
--- use lanes/lib
--- use features/transcripts/lib
even_when_full()
local cutoff = math.max(now - args.age_ms, 0)
local due = redis.call("ZRANGEBYSCORE", key("transcripts"), "-inf", cutoff, "LIMIT", 0, args.batch)
for _, channel in ipairs(due) do
  local lines, first_kept = key("transcript", channel), string.format("%d", cutoff + 1)
  local kept = redis.call("XRANGE", lines, first_kept, "+", "COUNT", 1)[1]
  if kept then
    redis.call("XTRIM", lines, "MINID", first_kept)
    redis.call("ZADD", key("transcripts"), time_of(kept[1]), channel)
  else
    transcripts.clear(channel)
    redis.call("ZREM", key("transcripts"), channel)
  end
end
return answer(#due > 0)
