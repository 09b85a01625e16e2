-- The reminders that are due first, up to a little way ahead. Writes nothing.
--- use features/reminders/lib
local ids = redis.call("ZRANGEBYSCORE", key("reminders"), "-inf", now + args.ahead_ms, "LIMIT", 0, args.batch)
local found = {}
for i, id in ipairs(ids) do
  found[i] = read_reminder(id)
end
return answer({ now = now, reminders = unless_empty(found) })
