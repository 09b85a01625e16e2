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

-- A turn's JSON without what it quotes from `user`.
function history.without_quotes_of(user, record)
  local turn, kept = cjson.decode(record), {}
  for _, quotation in ipairs(turn.quotes or {}) do
    if quotation.author ~= user then
      table.insert(kept, quotation)
    end
  end
  -- `quote` does not name its author, so it may be anybody's.
  if #kept == #(turn.quotes or {}) and not turn.quote then
    return record
  end
  turn.quotes, turn.quote = unless_empty(kept), nil
  return cjson.encode(turn)
end

-- Drops all that was worked out from the turns so far, and voids a summary that is being written.
function history.drop_derived(channel)
  redis.call("HDEL", chats.fields(channel), "active", "plan", "summary", "unsummarised", "summarising")
  redis.call("ZREM", key("summaries"), channel)
end

function history.clear(channel)
  redis.call("DEL", key("history", channel))
  redis.call("ZREM", key("histories"), channel)
  history.drop_derived(channel)
  chats.raise_epoch(channel)
end

-- Everybody who has a turn in the history, as a set.
function history.users(channel)
  local users = {}
  for _, record in ipairs(history.last(channel, MOST_TURNS)) do
    users[cjson.decode(record).user] = true
  end
  return users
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
