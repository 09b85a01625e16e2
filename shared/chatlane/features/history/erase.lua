-- Erases a user's turns from one chat, with their quotations in other people's turns and all
-- that was worked out from either.
--- use features/history/lib
even_when_full()
local channel, turns = args.channel, key("history", args.channel)
-- The summary may still tell of turns that a full history has dropped. The first release kept 200.
local may_be_in_summary = history.numbering(channel) > 0
  or (redis.call("LLEN", turns) >= 200 and redis.call("HEXISTS", chats.fields(channel), "summary_since") == 0)
local is_changed = false
edit_list(turns, function(record)
  local turn, kept = cjson.decode(record), nil
  -- What was sent to the chat as a whole may be about anybody who has written in it.
  if turn.user == args.user or (turn.unprompted and turn.user == channel) then
    history.release(channel, turn)
  else
    kept = (turn.quote or turn.quotes or turn.files) and history.without_quotes_of(channel, args.user, record) or record
  end
  is_changed = is_changed or kept ~= record
  return kept
end)

if is_changed or may_be_in_summary then
  history.drop_derived(channel)
end
history.end_sitting(channel)
return answer(true)
