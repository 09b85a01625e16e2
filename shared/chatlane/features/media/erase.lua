-- Erases a user's files from one batch of all stored files.
--
-- The next cursor, or null at the end.
--- use features/media/lib
local scan = redis.call("ZSCAN", key("media"), args.cursor, "COUNT", args.batch)
for file in pairs(to_table(scan[2])) do
  if redis.call("HGET", key("media", file), "user") == args.user then
    media.remove(file)
  end
end
return tonumber(scan[1]) == 0 and "null" or answer(tostring(scan[1]))
