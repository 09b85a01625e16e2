-- Erases one batch of a user's dead entries, and of their quotations in other people's.
-- The bytes go when `dead` is compacted.
--
-- Whether there may be more.
--- use lanes/rebuild
even_when_full()
if index_dead(args.batch) then
  return answer(true)
end

local index = key("dead_of", args.user)
local ids = redis.call("ZRANGE", index, 0, args.batch - 1)
for _, id in ipairs(ids) do
  local fields = read_entry({ stream = DEAD }, id)
  local json = fields and fields.user ~= args.user and without_quotes_of(args.user, fields.json)
  if json then
    -- An entry cannot be edited, so it moves to the end.
    fields.json = json
    redis.call("XADD", DEAD, "*", unpack(flatten(fields)))
  end
  if json or (fields and fields.user == args.user) then
    redis.call("XDEL", DEAD, id)
  end
  redis.call("ZREM", index, id)
end
return answer(#ids == args.batch)
