-- Keeps a fetched file (ARGV[3]) or the reason that it is missing, dropping the oldest files to
-- stay under the cap. A full Redis refuses a file.
--
-- false if the lease was lost or the message is gone, and nothing changed.
--- use lanes/lib
--- use features/media/lib
local lane = lane_of("downloads", args.channel)
if not holds(lane, args.token) or not read_entry(lane, args.entry) then
  return answer(false)
end
if redis.call("EXISTS", key("media", args.file)) == 1 then
  return answer(true)
end
if args.error then
  even_when_full()
end

write_hash(key("media", args.file), { user = args.user, error = args.error, data = ARGV[3] })
redis.call("ZADD", key("media"), instant, args.file)
local total = redis.call("HINCRBY", META, "media_bytes", #(ARGV[3] or ""))
while total > args.cap_bytes do
  local oldest = redis.call("ZRANGE", key("media"), 0, 0)[1]
  if not oldest then
    break
  end
  total = media.remove(oldest)
end
return answer(true)
