-- Up to `count` turns that come before the turn numbered `before`, or else the newest.
-- Writes nothing.
--- use features/history/lib
local turns = key("history", args.channel)
local first, generation = history.numbering(args.channel)
local after = first + redis.call("LLEN", turns)
local stop = math.max(math.min(args.before or after, after), first)
local start = math.max(stop - args.count, first)
return answer({
  first = first,
  ["end"] = after,
  start = start,
  generation = generation,
  records = start < stop and redis.call("LRANGE", turns, start - first, stop - first - 1) or nil,
})
