local media = {}

-- Gives the bytes that all stored files take afterwards.
function media.remove(file)
  local size = redis.call("HSTRLEN", key("media", file), "data")
  redis.call("DEL", key("media", file))
  redis.call("ZREM", key("media"), file)
  return redis.call("HINCRBY", META, "media_bytes", 0 - size)
end
