-- Copies one batch of `dead` to a new stream, which takes its place once it is whole. XDEL only
-- hides an entry, and the copy is what gets rid of the bytes.
--
-- "more", "done", or "changed" if an entry was deleted behind the copy, which is thrown away.
--- use lanes/lib
even_when_full()
local copy = key("dead_copy")
local last = redis.call("XREVRANGE", copy, "+", "-", "COUNT", 1)[1]
local entries = redis.call("XRANGE", DEAD, last and "(" .. last[1] or "-", "+", "COUNT", args.batch)
for _, raw in ipairs(entries) do
  redis.call("XADD", copy, raw[1], unpack(raw[2]))
end
if #entries == args.batch then
  redis.call("PEXPIRE", copy, 60000)
  return answer("more")
elseif redis.call("XLEN", copy) ~= redis.call("XLEN", DEAD) then
  redis.call("DEL", copy)
  return answer("changed")
end

redis.call("UNLINK", DEAD)
local newest = redis.call("XREVRANGE", copy, "+", "-", "COUNT", 1)[1]
if newest then
  redis.call("PERSIST", copy)
  redis.call("RENAME", copy, DEAD)
end
-- The new stream may give out ids that the old one had used, and the index must not skip those.
local indexed = redis.call("HGET", META, "dead_indexed") or "0"
if #redis.call("XRANGE", DEAD, indexed, "+", "COUNT", 1) == 0 then
  redis.call("HSET", META, "dead_indexed", newest and newest[1] or "0")
end
return answer("done")
