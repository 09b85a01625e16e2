-- The turns with these numbers, unless the history has been renumbered. Writes nothing.
--- use features/history/lib
local first, generation = history.numbering(args.channel)
local records = {}
for _, number in ipairs(generation == args.generation and args.numbers or {}) do
  if number >= first then
    records[tostring(number)] = redis.call("LINDEX", key("history", args.channel), number - first) or nil
  end
end
return answer(records)
