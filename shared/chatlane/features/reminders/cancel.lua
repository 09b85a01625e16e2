-- Cancels one reminder in the asker's chat or, without `id`, all of the asker's own there.
--
-- How many were cancelled.
--- use features/reminders/lib
local in_chat, own = key("reminders", "in", args.asker.channel), key("reminders", "of", args.asker.user)

local function chosen()
  if not args.id then
    return redis.call("SINTER", in_chat, own)
  end
  local is_allowed = args.anyones or redis.call("SISMEMBER", own, args.id) == 1
  return is_allowed and redis.call("SISMEMBER", in_chat, args.id) == 1 and { args.id } or {}
end

return change_for(args.asker, function()
  even_when_full()
  local ids = chosen()
  for _, id in ipairs(ids) do
    remove_reminder(id)
  end
  return #ids
end)
