-- Takes, extends or (with lease_ms 0) gives up a lock.
--
-- false if somebody else has it.
local lock = key("lock", args.name)
local holder = redis.call("GET", lock)
if holder and holder ~= args.holder then
  return answer(false)
end
-- Deleting first also keeps the lock when Redis is full.
redis.call("DEL", lock)
if args.lease_ms > 0 then
  redis.call("SET", lock, args.holder, "PX", args.lease_ms)
end
return answer(true)
