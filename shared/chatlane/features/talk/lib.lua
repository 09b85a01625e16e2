--- use db/once
--- use chats/lib
local talk = {}
local MOST_REMARKS = 60

function talk.recent(room)
  return redis.call("LRANGE", key("talk", room), 0, -1)
end

-- Keeps a remark that was not addressed to the bot, if its group has asked for that.
function talk.overhear(message, keep_ms)
  if redis.call("SISMEMBER", key("listening"), message.room) == 0 or not once.mark(message.event) then
    return
  end
  local remarks = key("talk", message.room)
  redis.call("RPUSH", remarks, message.remark)
  redis.call("LTRIM", remarks, -MOST_REMARKS, -1)
  redis.call("PEXPIRE", remarks, DAY_MS)
  -- Erasure knows a user's chats, and finds each one's group by this field.
  chats.set(message.channel, { room = message.room })
  chats.keep(message.channel, keep_ms)
  chats.note_user(message.user, message.channel, keep_ms)
end
