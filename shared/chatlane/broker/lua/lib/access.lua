-- "owner", "member" or nil.
local function role_of(user)
  local record = redis.call("HGET", key("users"), user)
  return record and cjson.decode(record).role or nil
end

-- Whether somebody without a role may write here, as a guest. `room` is nil in a private chat.
local function is_welcome(room, open)
  if room and redis.call("HEXISTS", key("groups"), room) == 1 then
    return true
  end
  return open and not (room and redis.call("SISMEMBER", key("uninvited"), room) == 1)
end
