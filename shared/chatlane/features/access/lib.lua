-- Ingest publishes CHATLANE_ACCESS and CHATLANE_ALLOW, so that all services judge by the same rules.
local access, policy = {}, nil

local function read_policy()
  policy = policy or cjson.decode(redis.call("HGET", META, "policy") or '{"open":true,"allow":{}}')
  return policy
end

function access.set_policy(json)
  if redis.call("HGET", META, "policy") ~= json then
    redis.call("HSET", META, "policy", json)
  end
end

-- "owner", "member" or nil.
local function paired_role(user)
  local record = redis.call("HGET", key("users"), user)
  return record and cjson.decode(record).role or nil
end

function access.is_blocked(user)
  return redis.call("SISMEMBER", key("blocked"), user) == 1
end

function access.is_admitted(room)
  return redis.call("HEXISTS", key("groups"), room) == 1
end

function access.is_vouched_for(user)
  return redis.call("EXISTS", key("vouched", user)) == 1
end

-- An adapter that checks keys or origins itself gives its users a role. nil takes it back.
function access.vouch(user, role, keep_ms)
  if role then
    redis.call("SET", key("vouched", user), role, "PX", keep_ms)
  else
    redis.call("DEL", key("vouched", user))
  end
end

-- "owner", "member", "guest", or nil for somebody who may not write here.
-- `room` is nil in a private chat.
function access.role_of(user, room)
  if access.is_blocked(user) then
    return nil
  end
  local role = paired_role(user) or (read_policy().allow[user] and "member") or redis.call("GET", key("vouched", user))
  if role then
    return role
  elseif room and access.is_admitted(room) then
    return "guest"
  elseif read_policy().open and not (room and redis.call("SISMEMBER", key("uninvited"), room) == 1) then
    return "guest"
  end
end

-- Whether the user is an owner or a member. They go first wherever something is scarce.
function access.is_trusted(user, known_role)
  return (known_role or access.role_of(user) or "guest") ~= "guest"
end
