-- Erases a user's own memory, and the facts that they saved in one batch of groups.
--
-- The next cursor, or null at the end.
redis.call("DEL", key("memory", args.user))

local scan = redis.call("SSCAN", key("group_memories"), args.cursor, "COUNT", args.batch)
for _, scope in ipairs(scan[2]) do
  for _, fact in ipairs(redis.call("ZRANGE", key("memory", scope), 0, -1)) do
    if cjson.decode(fact).user == args.user then
      redis.call("ZREM", key("memory", scope), fact)
    end
  end
  if redis.call("EXISTS", key("memory", scope)) == 0 then
    redis.call("SREM", key("group_memories"), scope)
  end
end
return tonumber(scan[1]) == 0 and "null" or answer(tostring(scan[1]))
