-- One chat's hand-over, or those that end soonest. Writes nothing.
--- use features/handover/lib
local found = {}
for _, channel in ipairs(args.channel and { args.channel } or redis.call("ZRANGE", key("handovers"), 0, args.most - 1)) do
  found[#found + 1] = handover.read(channel)
end
return answer({ now = now, total = redis.call("ZCARD", key("handovers")), chats = unless_empty(found) })
