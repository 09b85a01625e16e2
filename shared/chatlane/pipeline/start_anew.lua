-- Erases a chat's history and confirms it, once for each request.
--- use db/once
--- use pipeline/last_turn
--- use pipeline/lib
--- use features/access/lib
--- use features/approvals/lib
--- use features/history/lib
--- use features/transcripts/lib

-- No platform lists a group's members for us, so this goes by who admitted it and who has asked.
local function has_members()
  local users = history.users(args.channel)
  local inbox = lane_of("inbox", args.channel).stream
  for _, entry in ipairs(read_entries(inbox, redis.call("XLEN", inbox) + 1)) do
    users[entry.user] = true
  end
  for user in pairs(users) do
    if (access.role_of(user, args.room) or "guest") ~= "guest" then
      return true
    end
  end
  return access.is_admitted(args.room)
end

if once.seen(args.event) then
  return answer(false)
end
even_when_full()
local is_refused = args.room and access.role_of(args.user, args.room) == "guest" and has_members()
if not is_refused then
  history.clear(args.channel)
  approvals.clear(args.channel)
  last_turn.drop(args.channel)
  transcripts.clear(args.channel)
end
queue_reply(args.channel, is_refused and args.refusal or args.reply, args.user, args.room)
once.mark(args.event)
return answer(not is_refused)
