-- Erases a user's own memory, and the facts that they saved in one batch of groups.
--
-- Whether there may be more.
even_when_full()
local groups = key("group_memories")

local function facts_in(scope)
  return redis.call("ZRANGE", key("memory", scope), 0, -1)
end

if catch_up("facts_indexed", groups, args.batch, function(scope)
  for _, fact in ipairs(facts_in(scope)) do
    redis.call("SADD", key("memories_of", cjson.decode(fact).user), scope)
  end
end) then
  return answer(true)
end

-- An anonymous admin writes under the group's own id, and the group's memory is not theirs.
if redis.call("SISMEMBER", groups, args.user) == 0 then
  redis.call("DEL", key("memory", args.user))
end

local scopes = redis.call("SPOP", key("memories_of", args.user), args.batch)
for _, scope in ipairs(scopes) do
  for _, fact in ipairs(facts_in(scope)) do
    if cjson.decode(fact).user == args.user then
      redis.call("ZREM", key("memory", scope), fact)
    end
  end
  if redis.call("EXISTS", key("memory", scope)) == 0 then
    redis.call("SREM", groups, scope)
  end
end
return answer(#scopes == args.batch)
