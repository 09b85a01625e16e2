-- Looks through one batch of `dead` for a user's entries, and erases them all if it finds one.
--
-- The next cursor, or null at the end.
--- use lanes/rebuild
even_when_full()
local entries = redis.call("XRANGE", DEAD, "(" .. args.cursor, "+", "COUNT", args.batch)
for _, raw in ipairs(entries) do
  if to_table(raw[2]).user == args.user then
    rebuild(DEAD, args.user)
    return "null"
  end
end
return #entries == args.batch and answer(entries[#entries][1]) or "null"
