local EPOCH_MS = 7 * 86400000

-- Work on entries that are already stored can no longer write to this chat's conversation.
local function raise_epoch(channel)
  local chat = key("chat", channel)
  redis.call("HDEL", chat, "active", "plan", "summary")
  redis.call("HSET", chat, "epoch", redis.call("HINCRBY", key("meta"), "serial", 1))
  if redis.call("PTTL", chat) < EPOCH_MS then
    redis.call("PEXPIRE", chat, EPOCH_MS)
  end
end
