-- Note that a chat holds something of a user's, so that /forget can find it.
local function note_place(user, channel, keep_ms)
  redis.call("SADD", key("places", user), channel)
  -- Retention runs hourly, so this must outlast what it points at.
  redis.call("PEXPIRE", key("places", user), keep_ms + 7 * 86400000)
end
