-- Ingest publishes CHATLANE_ACCESS and CHATLANE_ALLOW, so that all services judge by the same rules.
local policy
local function read_policy()
  policy = policy or cjson.decode(redis.call("HGET", key("meta"), "policy") or '{"open":true,"allow":{}}')
  return policy
end

-- "owner", "member" or nil.
local function paired_role(user)
  local record = redis.call("HGET", key("users"), user)
  return record and cjson.decode(record).role or nil
end

local function is_blocked(user)
  return redis.call("SISMEMBER", key("blocked"), user) == 1
end

-- "owner", "member", "guest", or nil for somebody who may not write here.
-- `room` is nil in a private chat.
local function role_of(user, room)
  if is_blocked(user) then
    return nil
  end
  local role = paired_role(user) or (read_policy().allow[user] and "member")
  if role then
    return role
  elseif room and redis.call("HEXISTS", key("groups"), room) == 1 then
    return "guest"
  elseif read_policy().open and not (room and redis.call("SISMEMBER", key("uninvited"), room) == 1) then
    return "guest"
  end
end
