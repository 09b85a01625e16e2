-- Keeps a summary and charges for it.
--
-- false if there is none, it came too late, or this call is a repeat.
--- use features/history/lib
--- use features/usage/lib
if not history.end_summarising(args.channel, args.serial) then
  return answer(false)
end
local is_wanted = args.summary ~= nil and chats.is_current(args.channel, args.serial)
if is_wanted then
  history.save_summary(args.channel, args.summary, args.covered)
end
usage.charge(args.day, args.user, args.channel, args.spending)
return answer(is_wanted)
