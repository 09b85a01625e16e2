-- Erases a user's turns from one chat, with their quotations in other people's turns and all
-- that was worked out from either.
--- use features/history/lib
even_when_full()
local channel, turns, chat = args.channel, key("history", args.channel), chats.fields(args.channel)
local length, unsummarised = redis.call("LLEN", turns), tonumber(redis.call("HGET", chat, "unsummarised") or 0)
-- The first release kept 200 turns, and its summaries may tell of older ones.
local may_be_in_summary = length >= 200
  and redis.call("HEXISTS", chat, "summary") == 1
  and redis.call("HEXISTS", chat, "summary_since") == 0
local is_changed, place = false, 0
edit_list(turns, function(record)
  local turn, kept = cjson.decode(record), nil
  place = place + 1
  -- What was sent to the chat as a whole may be about anybody who has written in it.
  if turn.user == args.user or (turn.unprompted and turn.user == channel) then
    history.release(channel, turn)
  else
    kept = (turn.quote or turn.quotes or turn.files) and history.without_quotes_of(channel, args.user, record) or record
  end
  if kept ~= record then
    is_changed = true
    -- Turns from a hand-over can have changed places since the summary was written.
    may_be_in_summary = may_be_in_summary or place <= length - unsummarised or turn.handover ~= nil
  end
  return kept
end)

if is_changed then
  history.drop_derived(channel)
end
if may_be_in_summary or (is_changed and redis.call("HEXISTS", chat, "summary") == 0) then
  history.drop_summary(channel)
elseif is_changed then
  -- The summary is about other people, so it stays. One that is being written is void.
  redis.call("HDEL", chat, "summarising")
  chats.add(channel, { unsummarised = redis.call("LLEN", turns) - length })
end
history.end_sitting(channel)
return answer(true)
