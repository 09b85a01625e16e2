local media = {}

-- Longer than a file is kept, since retention may run late.
local INDEX_MS = 30 * DAY_MS

-- Lets erasure find a user's file. Call it before the file joins the others.
function media.index(file, user)
  if redis.call("EXISTS", key("media")) == 0 then
    redis.call("HSET", META, "media_indexed", "done")
  end
  if user then
    redis.call("ZADD", key("files_of", user), now, file)
    redis.call("ZREMRANGEBYSCORE", key("files_of", user), "-inf", now - INDEX_MS)
    redis.call("PEXPIRE", key("files_of", user), INDEX_MS)
  end
end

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
