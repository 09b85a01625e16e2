-- The last step of erasing a user. Their access, and the tokens that they have used, stay.
--
-- args  user
redis.call("DEL", key("memory", args.user), key("places", args.user))
local record = redis.call("HGET", key("users"), args.user)
if record then
  local user = cjson.decode(record)
  user.name = nil
  redis.call("HSET", key("users"), args.user, cjson.encode(user))
end
redis.call("SADD", key("rewrites"), now)
return answer(true)
