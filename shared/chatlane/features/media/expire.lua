-- Deletes one batch of files that are older than `age_ms`.
--
-- Whether there may be more.
--- use features/media/lib
local files = redis.call("ZRANGEBYSCORE", key("media"), "-inf", now - args.age_ms, "LIMIT", 0, args.batch)
for _, file in ipairs(files) do
  media.remove(file)
end
return answer(#files > 0)
