-- The reminders of a user, of a chat, or with both given, of that user in that chat. Writes nothing.
--- use features/reminders/lib
local sets, found = {}, {}
if args.user then
  table.insert(sets, key("reminders", "of", args.user))
end
if args.channel then
  table.insert(sets, key("reminders", "in", args.channel))
end
for i, id in ipairs(redis.call("SINTER", unpack(sets))) do
  found[i] = read_reminder(id)
end
return answer({ now = now, reminders = unless_empty(found) })
