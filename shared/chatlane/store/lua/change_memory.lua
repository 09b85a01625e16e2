-- Saves, replaces or deletes a fact. Facts are members of a sorted set, scored by their number,
-- so saving one twice keeps one.
--
-- args  scope, is_group, most
--       fact     JSON to save; absent to delete
--       number   the fact to replace or delete; absent to add one, or to delete all
--       channel, token, serial   when a turn makes the change
--
-- The outcome and the fact's number.
--- use lanes
--- use epoch
local memory, number = key("memory", args.scope), args.number
if args.token and not (holds(lane_of("inbox", args.channel), args.token) and is_current(args.channel, args.serial)) then
  return answer({ "stale", 0 })
end
even_when_full()

if number and redis.call("ZREMRANGEBYSCORE", memory, number, number) == 0 then
  return answer({ "missing", number })
elseif not args.fact then
  if not number then
    redis.call("DEL", memory)
  end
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
  redis.call("SADD", key("group_memories"), args.scope)
end
return answer({ "saved", number })
