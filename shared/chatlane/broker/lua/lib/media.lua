local function remove_media(file)
  local size = redis.call("HSTRLEN", key("media", file), "data")
  redis.call("DEL", key("media", file))
  redis.call("ZREM", key("media"), file)
  return redis.call("HINCRBY", key("meta"), "media_bytes", 0 - size)
end
