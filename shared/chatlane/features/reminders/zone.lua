local function zone_of(user)
  return redis.call("HGET", key("zones"), user) or nil
end
