--- use chats/lib
local history = {}
local MOST_TURNS = 200

function history.last(channel, count)
  return redis.call("LRANGE", key("history", channel), -count, -1)
end

-- A summary falls due once more than `summarise_after` turns are not in it.
function history.append(channel, turn, summarise_after)
  local turns = key("history", channel)
  if redis.call("RPUSH", turns, turn) > MOST_TURNS then
    redis.call("LTRIM", turns, -MOST_TURNS, -1)
  end
  redis.call("ZADD", key("histories"), "NX", now, channel)
  if redis.call("HINCRBY", chats.fields(channel), "unsummarised", 1) > (summarise_after or math.huge) then
    redis.call("ZADD", key("summaries"), "NX", now, channel)
  end
end

-- Drops all that was worked out from the turns so far, and keeps work in flight from adding to it.
function history.drop_derived(channel)
  redis.call("HDEL", chats.fields(channel), "active", "plan", "summary", "unsummarised")
  redis.call("ZREM", key("summaries"), channel)
  chats.raise_epoch(channel)
end

function history.clear(channel)
  redis.call("DEL", key("history", channel))
  redis.call("ZREM", key("histories"), channel)
  history.drop_derived(channel)
end

-- True once, for the attempt that take_summary.lua started last.
function history.end_summarising(channel, serial)
  local chat = chats.fields(channel)
  return tonumber(redis.call("HGET", chat, "summarising") or 0) == serial
    and redis.call("HDEL", chat, "summarising") == 1
end

-- An empty summary passes over the `covered` turns, and leaves the earlier summary in place.
function history.save_summary(channel, summary, covered)
  if summary ~= "" then
    chats.set(channel, { summary = summary })
  end
  chats.add(channel, { unsummarised = 0 - covered })
  redis.call("ZREM", key("summaries"), channel)
end
