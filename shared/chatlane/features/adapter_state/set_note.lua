-- Sets or deletes one of an adapter's notes.
local note = key("adapter", args.platform, args.name)
-- Deleting first also lets a sender write its notes while a full Redis drains.
redis.call("DEL", note)
if args.value then
  redis.call("SET", note, args.value)
  if args.keep_s then
    redis.call("EXPIRE", note, args.keep_s)
  end
end
return answer(true)
