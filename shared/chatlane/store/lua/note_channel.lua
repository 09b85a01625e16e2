-- Records a paired user's private chat.
--
-- args  user, channel
local record = redis.call("HGET", key("users"), args.user)
if record then
  local user = cjson.decode(record)
  user.channel = args.channel
  redis.call("HSET", key("users"), args.user, cjson.encode(user))
end
return answer(record ~= false)
