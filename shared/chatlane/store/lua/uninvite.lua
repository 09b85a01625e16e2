-- Closes a group to guests until an owner admits it.
--
-- args  room, event (absent when an operator does it)
--- use replies
if args.event and not first_time(args.event) then
  return answer(false)
end
redis.call("HDEL", key("groups"), args.room)
redis.call("SADD", key("uninvited"), args.room)
return answer(true)
