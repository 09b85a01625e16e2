-- Erases a user's turns from one chat, with the summary and all quotations, which may be theirs.
--- use features/history/lib
even_when_full()
edit_list(key("history", args.channel), function(record)
  local turn = cjson.decode(record)
  turn.quote = nil
  return turn.user ~= args.user and cjson.encode(turn) or nil
end)
history.drop_derived(args.channel)
return answer(true)
