-- Erases a user's reminders, in every chat, and their time zone.
--- use features/reminders/lib
redis.call("HDEL", key("zones"), args.user)
for _, id in ipairs(redis.call("SMEMBERS", key("reminders", "of", args.user))) do
  remove_reminder(id)
end
return answer(true)
