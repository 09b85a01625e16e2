-- Erases a user's turns from one chat, with their quotations in other people's turns and the
-- summary. The summary is then written again from the turns that are left.
--- use features/history/lib
even_when_full()
local turns = key("history", args.channel)
-- A full history has lost its oldest turns, which the summary may still tell of.
local may_be_in_summary = redis.call("LLEN", turns) >= MOST_TURNS
edit_list(turns, function(record)
  local kept = cjson.decode(record).user ~= args.user and history.without_quotes_of(args.user, record) or nil
  may_be_in_summary = may_be_in_summary or kept ~= record
  return kept
end)

if may_be_in_summary then
  local had_summary = redis.call("HEXISTS", chats.fields(args.channel), "summary") == 1
  history.drop_derived(args.channel)
  local left = redis.call("LLEN", turns)
  if left > 0 then
    chats.set(args.channel, { unsummarised = left })
    if had_summary then
      redis.call("ZADD", key("summaries"), now, args.channel)
    end
  end
end
return answer(true)
