-- "owner", "member" or nil.
local function role_of(user)
  local record = redis.call("HGET", key("users"), user)
  return record and cjson.decode(record).role or nil
end
