-- Keeps a fetched file (ARGV[3]) or the reason that it is missing, dropping the oldest files to
-- stay under the cap. A full Redis refuses a file.
--
-- args  channel, token, entry, file, user, cap_bytes, error
--
-- false if the lease was lost or the message is gone, and nothing changed.
--- use lanes
--- use media
local lane = lane_of("downloads", args.channel)
if not holds(lane, args.token) or not redis.call("XRANGE", lane.stream, args.entry, args.entry)[1] then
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
local total = redis.call("HINCRBY", key("meta"), "media_bytes", #(ARGV[3] or ""))
while total > args.cap_bytes do
  local oldest = redis.call("ZRANGE", key("media"), 0, 0)[1]
  if not oldest then
    break
  end
  total = remove_media(oldest)
end
return answer(true)
