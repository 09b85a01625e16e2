-- One step of retention.
--
-- args  history_ms, media_ms, dead_ms, batch
--
-- How many chats and files it dealt with; 0 when nothing is left to do.
--- use media
even_when_full()

local function older_than(index, age_ms)
  return redis.call("ZRANGEBYSCORE", key(index), "-inf", now - age_ms, "LIMIT", 0, args.batch)
end

local function trim_history(channel)
  local history = key("history", channel)
  while true do
    local oldest = redis.call("LINDEX", history, 0)
    if not oldest then
      redis.call("HDEL", key("chat", channel), "summary")
      return redis.call("ZREM", key("histories"), channel)
    end
    local at = cjson.decode(oldest).at
    if at > now - args.history_ms then
      return redis.call("ZADD", key("histories"), at, channel)
    end
    redis.call("LPOP", history)
  end
end

local channels, files = older_than("histories", args.history_ms), older_than("media", args.media_ms)
for _, channel in ipairs(channels) do
  trim_history(channel)
end
for _, file in ipairs(files) do
  remove_media(file)
end
for id, invitation in pairs(read_hash(key("invitations"))) do
  if cjson.decode(invitation).expires * 1000 <= now then
    redis.call("HDEL", key("invitations"), id)
  end
end
redis.call("ZREMRANGEBYSCORE", key("timelines"), "-inf", now - 48 * 3600 * 1000)
redis.call("XTRIM", key("dead"), "MINID", string.format("%.0f", now - args.dead_ms))
return answer(#channels + #files)
