-- Takes a chat that is due a summary. It falls due again unless the summary is saved.
--- use chats/lib
local MOST_TURNS = 200
local channel = redis.call("ZRANGEBYSCORE", key("summaries"), "-inf", now, "LIMIT", 0, 1)[1]
if not channel then
  return "null"
elseif args.slots then
  local turns = count_lanes("inbox")
  if turns.running + turns.due >= args.slots then
    return "null"
  end
end

local chat = chats.fields(channel)
local serial = redis.call("HINCRBY", META, "serial", 1)
local count = math.min(tonumber(redis.call("HGET", chat, "unsummarised") or 0), MOST_TURNS)
local turns = count > 0 and redis.call("LRANGE", key("history", channel), -count, -1) or {}
if #turns == 0 then
  redis.call("ZREM", key("summaries"), channel)
else
  redis.call("ZADD", key("summaries"), now + args.retry_ms, channel)
  redis.call("HSET", chat, "summarising", serial, "unsummarised", #turns)
  -- Retention needs to know how far back the summary reaches.
  if redis.call("HEXISTS", chat, "summary") == 0 then
    redis.call("HSET", chat, "summary_since", cjson.decode(turns[1]).at)
  end
end
return answer({
  channel = channel,
  serial = serial,
  model = redis.call("HGET", chat, "model") or nil,
  summary = redis.call("HGET", chat, "summary") or nil,
  turns = unless_empty(turns),
})
