-- Keeps a summary.
--
-- false if there is none, it came too late, or this call is a repeat.
--- use features/history/lib
if not history.end_summarising(args.channel, args.serial) then
  return answer(false)
end
local is_wanted = args.summary ~= nil and chats.is_current(args.channel, args.serial)
if is_wanted then
  history.save_summary(args.channel, args.summary, args.covered)
end
return answer(is_wanted)
