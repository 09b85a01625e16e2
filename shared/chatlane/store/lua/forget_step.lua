-- Erases a user's part of one batch of something that all users share.
--
-- args  user, index ("media", "group_memories" or "dead"), cursor ("0" at first)
--
-- The next cursor, or null at the end.
--- use media
--- use erase
local BATCH = 500
even_when_full()

if args.index == "dead" then
  local entries = redis.call("XRANGE", key("dead"), "(" .. args.cursor, "+", "COUNT", BATCH)
  for _, raw in ipairs(entries) do
    if to_table(raw[2]).user == args.user then
      rebuild(key("dead"), args.user)
      return "null"
    end
  end
  return #entries == BATCH and answer(entries[BATCH][1]) or "null"
end

local scan = redis.call(args.index == "media" and "ZSCAN" or "SSCAN", key(args.index), args.cursor, "COUNT", BATCH)
if args.index == "media" then
  for file in pairs(to_table(scan[2])) do
    if redis.call("HGET", key("media", file), "user") == args.user then
      remove_media(file)
    end
  end
else
  for _, scope in ipairs(scan[2]) do
    for _, fact in ipairs(redis.call("ZRANGE", key("memory", scope), 0, -1)) do
      if cjson.decode(fact).user == args.user then
        redis.call("ZREM", key("memory", scope), fact)
      end
    end
    if redis.call("EXISTS", key("memory", scope)) == 0 then
      redis.call("SREM", key("group_memories"), scope)
    end
  end
end
return tonumber(scan[1]) == 0 and "null" or answer(tostring(scan[1]))
