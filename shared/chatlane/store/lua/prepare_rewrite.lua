-- Decides whether the append-only file is to be rewritten now.
--
-- args  every_s
--
-- The requests that a rewrite would meet, with spaces between them, or null.
--- use erase
local requests = redis.call("SMEMBERS", key("rewrites"))
if #requests == 0 or redis.call("EXISTS", key("told", "rewrite")) == 1 then
  return "null"
end
-- Entries that an operator dropped earlier are still hidden in it.
rebuild(key("dead"))
redis.call("SET", key("told", "rewrite"), 1, "EX", args.every_s)
return answer(table.concat(requests, " "))
