-- Saves, replaces or deletes a fact. Facts are members of a sorted set, scored by their number,
-- so saving one twice keeps one.
--
-- The outcome and the fact's number.
--- use chats/lib
local memory, number = key("memory", args.scope), args.number
if args.token and not (holds(lane_of("inbox", args.channel), args.token) and chats.is_current(args.channel, args.serial)) then
  return answer({ "stale", 0 })
end
even_when_full()

local foreign = false
if number or not args.fact then
  local chosen = redis.call("ZRANGEBYSCORE", memory, number or "-inf", number or "+inf")
  if number and #chosen == 0 then
    return answer({ "missing", number })
  end
  for _, fact in ipairs(chosen) do
    if args.only_of and cjson.decode(fact).user ~= args.only_of then
      foreign = redis.call("ZSCORE", memory, fact)
    else
      redis.call("ZREM", memory, fact)
    end
  end
end
if foreign then
  return answer({ "foreign", tonumber(foreign) })
elseif not args.fact then
  return answer({ "deleted", 0 })
end

local known = redis.call("ZSCORE", memory, args.fact)
number = number or (known and tonumber(known))
if not number then
  if redis.call("ZCARD", memory) >= args.most then
    return answer({ "full", 0 })
  end
  number = tonumber(redis.call("ZRANGE", memory, -1, -1, "WITHSCORES")[2] or 0) + 1
end
redis.call("ZADD", memory, number, args.fact)
if args.is_group then
  if redis.call("EXISTS", key("group_memories")) == 0 then
    redis.call("HSET", META, "facts_indexed", "done")
  end
  redis.call("SADD", key("group_memories"), args.scope)
  redis.call("SADD", key("memories_of", cjson.decode(args.fact).user), args.scope)
end
return answer({ "saved", number })
