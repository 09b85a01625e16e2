-- A chat's epoch is an entry serial. Work that began before it cannot write to the conversation.
local EPOCH_MS = 7 * 86400000

local function is_current(channel, serial)
  return serial > tonumber(redis.call("HGET", key("chat", channel), "epoch") or 0)
end

-- Also drops all that was derived from the conversation so far.
local function raise_epoch(channel)
  local chat = key("chat", channel)
  redis.call("HDEL", chat, "active", "plan", "summary", "unsummarised")
  redis.call("ZREM", key("summaries"), channel)
  redis.call("HSET", chat, "epoch", redis.call("HINCRBY", key("meta"), "serial", 1))
  if redis.call("PTTL", chat) < EPOCH_MS then
    redis.call("PEXPIRE", chat, EPOCH_MS)
  end
end
