-- Deletes one batch of dead entries that are older than `age_ms`.
--
-- Whether there may be more.
--- use lanes/lib
local old = redis.call("XRANGE", DEAD, "-", string.format("%.0f", now - args.age_ms), "COUNT", args.batch)
for _, raw in ipairs(old) do
  redis.call("XDEL", DEAD, raw[1])
end
return answer(#old > 0)
