local media = {}

-- Also removes the pictures that were made of it. Gives the bytes that all files take afterwards.
function media.remove(file)
  for number = 1, tonumber(redis.call("HGET", key("media", file), "pictures") or 0) do
    media.remove(file .. ":" .. number)
  end
  local size = redis.call("HSTRLEN", key("media", file), "data")
  redis.call("DEL", key("media", file))
  redis.call("ZREM", key("media"), file)
  return redis.call("HINCRBY", META, "media_bytes", 0 - size)
end

-- Drops the oldest files to stay under the cap.
function media.add(file, fields, cap_bytes)
  write_hash(key("media", file), fields)
  redis.call("ZADD", key("media"), instant, file)
  local total = redis.call("HINCRBY", META, "media_bytes", #(fields.data or ""))
  while total > cap_bytes do
    local oldest = redis.call("ZRANGE", key("media"), 0, 0)[1]
    if not oldest then
      break
    end
    total = media.remove(oldest)
  end
end
