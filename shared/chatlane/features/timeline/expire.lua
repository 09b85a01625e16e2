-- Takes chats whose timelines have expired off the list of recent ones.
--- use features/timeline/lib
redis.call("ZREMRANGEBYSCORE", key("timelines"), "-inf", now - EVENTS_MS)
return answer(true)
