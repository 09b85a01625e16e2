--- use chats/lib
local history = {}
local MOST_TURNS = 20000
-- Stored indexes hold so many turns each, and a full history drops so many at once.
local BLOCK_TURNS = 32
local CLAIMED_TURNS, MOST_CLAIMED_TURNS = 12, 200

function history.last(channel, count)
  return redis.call("LRANGE", key("history", channel), -count, -1)
end

-- The number of the oldest turn, and a value that changes when turns are renumbered.
function history.numbering(channel)
  local fields = redis.call("HMGET", chats.fields(channel), "first_turn", "generation")
  return tonumber(fields[1] or 0) or 0, tonumber(fields[2] or 0) or 0
end

-- The sitting, with only what was added for the turns from number `known` on.
local function sitting_from(channel, known, after)
  local names = { "head", "cached" }
  for number = known, after - 1 do
    names[#names + 1] = tostring(number)
  end
  local sitting = {}
  for i, value in ipairs(redis.call("HMGET", key("sitting", channel), unpack(names))) do
    sitting[names[i]] = value or nil
  end
  return sitting
end

-- All that an ordinary turn needs: `Claimed` in turns.py. It leaves out what the worker `holder`
-- has kept from an earlier turn of the sitting.
function history.claimed(channel, holder)
  local first, generation = history.numbering(channel)
  local after = first + redis.call("LLEN", key("history", channel))
  local known = holder and tonumber(redis.call("HGET", key("sitting", channel), "known:" .. holder) or "")
  local sitting, count
  if known and known <= after and after - known <= CLAIMED_TURNS then
    sitting, count = sitting_from(channel, known, after), after - known
  else
    sitting, known = read_hash(key("sitting", channel)), nil
    count = math.min(math.max(CLAIMED_TURNS, after - (tonumber(sitting.first or "") or after)), MOST_CLAIMED_TURNS)
  end
  return {
    first = first,
    ["end"] = after,
    generation = generation,
    records = count > 0 and unless_empty(history.last(channel, count)) or nil,
    sitting = unless_empty(sitting),
    holder = holder,
    known = known,
  }
end

function history.end_sitting(channel)
  redis.call("DEL", key("sitting", channel))
end

-- Deletes what is kept beside a decoded turn that has left the history.
function history.release(channel, turn)
  for _, file in ipairs(turn.files or {}) do
    redis.call("HDEL", key("attached", channel), file.id)
  end
  if turn.tokens then
    chats.add(channel, { history_tokens = 0 - turn.tokens })
  end
end

-- Gives the turn, decoded.
function history.drop_oldest(channel)
  local turn = cjson.decode(redis.call("LPOP", key("history", channel)))
  history.release(channel, turn)
  local number = redis.call("HINCRBY", chats.fields(channel), "first_turn", 1) - 1
  redis.call("HDEL", key("recall", channel), math.floor(number / BLOCK_TURNS))
  history.end_sitting(channel)
  return turn
end

-- `record` is a turn's JSON, and `texts` has the text of its files, by id. Gives its number.
function history.append(channel, record, texts)
  local turn = cjson.decode(record)
  local length = redis.call("RPUSH", key("history", channel), record)
  redis.call("ZADD", key("histories"), "NX", now, channel)
  for _, file in ipairs(turn.files or {}) do
    redis.call("HSET", key("attached", channel), file.id, texts[file.id])
  end
  chats.add(channel, { unsummarised = 1, history_tokens = turn.tokens })
  local number = history.numbering(channel) + length - 1
  for _ = 1, length > MOST_TURNS and BLOCK_TURNS or 0 do
    -- Erasure finds what a summary tells of by the turns, so it must not outlive them.
    local since = tonumber(redis.call("HGET", chats.fields(channel), "summary_since") or 0)
    if history.drop_oldest(channel).at >= since then
      history.drop_summary(channel)
    end
  end
  return number
end

-- Records what the bot said outside a turn, so that the model knows of it. Erasing `user` erases
-- it. The caller keeps the chat and notes the user, as a commit does.
function history.append_said(channel, user, text)
  local question = "[You sent this message unprompted]"
  local turn = { at = now, user = user, question = question, answer = text, unprompted = true }
  turn.tokens = math.ceil(#text / 4)
  return history.append(channel, cjson.encode(turn))
end

-- Records what a person wrote in the bot's place, as the outbox entry `id`.
function history.append_persons(channel, user, text, id)
  local question = "[A person from the team had this chat, and wrote this in your place]"
  local turn = { at = now, user = user, question = question, answer = text, handover = "person", entry = id }
  turn.tokens = math.ceil(#text / 4)
  return history.append(channel, cjson.encode(turn))
end

-- A person can reply while a message is still in the inbox. This moves that message, the newest
-- turn, to its true place. No prompt can hold those replies yet, since turns run one at a time.
function history.put_before_replies(channel, id)
  local turns, place = key("history", channel), -1
  local message = redis.call("LINDEX", turns, place)
  while true do
    local record = redis.call("LINDEX", turns, place - 1)
    local turn = record and cjson.decode(record)
    if not (turn and turn.handover == "person" and serial_of(turn.entry) > serial_of(id)) then
      return
    end
    redis.call("LSET", turns, place, record)
    place = place - 1
    redis.call("LSET", turns, place, message)
  end
end

-- Whose turn is the newest, if there is one.
function history.last_user(channel)
  local record = redis.call("LINDEX", key("history", channel), -1)
  return record and cjson.decode(record).user
end

-- `update` is a `SittingUpdate` from the turn that got this number.
function history.update_sitting(channel, number, update)
  local sitting = key("sitting", channel)
  local _, generation = history.numbering(channel)
  if update.first or update.life_ms == 0 then
    history.end_sitting(channel)
  end
  -- The sitting may have been ended while the turn ran, because something in it had to go.
  local is_open = update.first or redis.call("EXISTS", sitting) == 1
  if is_open and update.life_ms > 0 and update.generation == generation then
    local fields = { head = update.head, first = update.first, cached = update.cached }
    fields[tostring(number)] = update.added
    -- The number differs if something else was said while the turn ran.
    fields["known:" .. update.holder] = update.kept_as == number and number + 1 or ""
    write_hash(sitting, fields)
    redis.call("PEXPIRE", sitting, update.life_ms)
  end
end

-- A summary falls due once more than `rule.after` turns are not in it, and `rule.quiet_ms` have
-- passed without another. A chat that never pauses gets one after three times as many turns.
function history.plan_summary(channel, rule)
  local counts = redis.call("HMGET", chats.fields(channel), "unsummarised", "unsummarisable")
  local waiting = tonumber(counts[1] or 0) - tonumber(counts[2] or 0)
  local is_being_written = redis.call("HEXISTS", chats.fields(channel), "summarising") == 1
  if waiting > rule.after and not is_being_written then
    redis.call("ZADD", key("summaries"), now + (waiting > 3 * rule.after and 0 or rule.quiet_ms), channel)
  end
end

-- A turn's JSON without what it quotes from `user`.
function history.without_quotes_of(channel, user, record)
  local turn, is_changed = cjson.decode(record), false
  for _, field in ipairs({ "quotes", "files" }) do
    local kept = {}
    for _, item in ipairs(turn[field] or {}) do
      if item.author ~= user then
        table.insert(kept, item)
      else
        is_changed = true
        history.release(channel, { files = item.id and { item } })
      end
    end
    turn[field] = unless_empty(kept)
  end
  -- `quote` does not name its author, so it may be anybody's.
  if not is_changed and not turn.quote then
    return record
  end
  turn.quote = nil
  return cjson.encode(turn)
end

-- Drops the summary, and voids one that is being written. If there was one, it is written again
-- from the turns that are left.
function history.drop_summary(channel)
  local chat, left = chats.fields(channel), redis.call("LLEN", key("history", channel))
  local had_summary = redis.call("HEXISTS", chat, "summary") == 1
  redis.call("HDEL", chat, "summary", "summary_since", "unsummarised", "unsummarisable", "summarising")
  redis.call("ZREM", key("summaries"), channel)
  if left > 0 then
    chats.set(channel, { unsummarised = left })
    if had_summary then
      redis.call("ZADD", key("summaries"), now, channel)
    end
  end
end

-- Drops the sitting and the last plan, and keeps turns in flight from adding to them or the index.
local function start_generation(channel)
  history.end_sitting(channel)
  redis.call("HDEL", chats.fields(channel), "active", "plan")
  if redis.call("EXISTS", chats.fields(channel)) == 1 then
    chats.set(channel, { generation = redis.call("HINCRBY", META, "serial", 1) })
  end
end

function history.drop_derived(channel)
  redis.call("UNLINK", key("recall", channel))
  start_generation(channel)
end

function history.clear(channel)
  redis.call("DEL", key("history", channel), key("attached", channel))
  redis.call("ZREM", key("histories"), channel)
  redis.call("HDEL", chats.fields(channel), "history_tokens")
  chats.raise_epoch(channel)
  history.drop_derived(channel)
  history.drop_summary(channel)
end

-- Takes the newest turn out of the conversation, and gives it decoded. Nil if there is none.
function history.drop_last(channel)
  local record = redis.call("RPOP", key("history", channel))
  if not record then
    return nil
  end
  local turn, chat = cjson.decode(record), chats.fields(channel)
  history.release(channel, turn)
  -- The other turns keep their numbers, so the rest of the index stays true.
  local number = history.numbering(channel) + redis.call("LLEN", key("history", channel))
  redis.call("HDEL", key("recall", channel), math.floor(number / BLOCK_TURNS))
  start_generation(channel)
  if redis.call("HINCRBY", chat, "unsummarised", -1) < 0 or redis.call("HEXISTS", chat, "summarising") == 1 then
    history.drop_summary(channel)
  end
  return turn
end

-- Everybody who has one of the latest turns, as a set.
function history.users(channel)
  local users = {}
  for _, record in ipairs(history.last(channel, MOST_CLAIMED_TURNS)) do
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

-- An empty summary means that the model could not write one. The `covered` turns then stay
-- unsummarised. It is asked again after the next turn, and after that only at the usual intervals.
function history.save_summary(channel, summary, covered)
  if summary == "" then
    local has_failed_before = redis.call("HEXISTS", chats.fields(channel), "unsummarisable") == 1
    chats.set(channel, { unsummarisable = has_failed_before and covered or 0 })
  else
    chats.set(channel, { summary = summary, unsummarisable = "" })
    chats.add(channel, { unsummarised = 0 - covered })
  end
  redis.call("ZREM", key("summaries"), channel)
end
