-- Screens a batch of messages, and stores the prompts among them. A full Redis refuses it.
--
-- args  policy (JSON), rate_limit, queue_limit, bundle_wait_ms, keep_ms
--       messages  channel, event, user, room, sent_at
--                 and for a prompt: json, bundle, more, files (JSON), quoted (a user), memory (in a group)
--                 or for group talk: remark (JSON)
--
-- For each message, an `outcome` and the sender's `role`:
--   "accepted"   stored, or for a command, free to run
--   "duplicate", "blocked", "stranger", "flooding", "queue_full", "overheard"   no turn is queued
--- use replies
--- use access
--- use places
--- use trail
local REMARKS, REMARKS_MS = 60, 86400000

-- Commands are counted apart, so that /stop still works after a flood.
local function is_flooding(message)
  if args.rate_limit == 0 then
    return false
  end
  local minute = math.floor((message.sent_at or now / 1000) / 60)
  local counter = key("rate", message.user, message.json and minute or minute .. "c")
  local count = redis.call("INCR", counter)
  redis.call("EXPIRE", counter, 120)
  return count > args.rate_limit
end

-- The oldest reply that the user cannot have seen. One that is being sent may just have arrived.
local function first_unsent(channel)
  local outbox = lane_of("outbox", channel)
  local waiting = redis.call("XRANGE", outbox.stream, "-", "+", "COUNT", 2)
  local unsent = waiting[1] and waiting[is_leased(outbox) and 2 or 1]
  return unsent and unsent[1] or nil
end

local function store(lane, message)
  local id = append(lane, {
    json = message.json,
    user = message.user,
    room = message.room,
    memory = message.memory,
    unsent = first_unsent(message.channel),
    bundle = message.bundle,
    wait_until = message.more and now + args.bundle_wait_ms or nil,
    files = message.files and 1 or nil,
  })
  if message.files then
    append(lane_of("downloads", message.channel), { json = message.files, user = message.user }, id)
  end
  if message.bundle then
    resume(lane, "waiting for more parts")
  end
  first_time(message.event)
  if redis.call("SISMEMBER", key("places", message.user), message.channel) == 0 then
    note_place(message.user, message.channel, args.keep_ms)
  end
  if message.quoted then
    note_place(message.quoted, message.channel, args.keep_ms)
  end
  return id
end

local function overhear(message)
  if redis.call("SISMEMBER", key("listening"), message.room) == 0 or not first_time(message.event) then
    return
  end
  local talk, chat = key("talk", message.room), key("chat", message.channel)
  redis.call("RPUSH", talk, message.remark)
  redis.call("LTRIM", talk, -REMARKS, -1)
  redis.call("PEXPIRE", talk, REMARKS_MS)
  redis.call("HSET", chat, "room", message.room)
  redis.call("PEXPIRE", chat, args.keep_ms)
  note_place(message.user, message.channel, args.keep_ms)
end

local function screen(message, role)
  local lane = lane_of("inbox", message.channel)
  -- Commands are the cure for a full Redis. One is always last in its batch, so no prompt follows.
  if not (message.json or message.remark) then
    even_when_full()
  end
  if redis.call("EXISTS", key("seen", message.event)) == 1 then
    return "duplicate"
  elseif not role then
    return is_blocked(message.user) and "blocked" or "stranger"
  elseif message.remark then
    overhear(message)
    return "overheard"
  elseif is_flooding(message) then
    return "flooding"
  elseif not message.json then
    -- A "yes" after this may answer the command, and so must approve no tool.
    redis.call("HDEL", key("chat", message.channel), "asking:" .. message.user)
    return "accepted"
  elseif redis.call("XLEN", lane.stream) >= args.queue_limit then
    return "queue_full"
  end
  return "accepted", store(lane, message)
end

if redis.call("HGET", key("meta"), "policy") ~= args.policy then
  redis.call("HSET", key("meta"), "policy", args.policy)
end
local verdicts = {}
for i, message in ipairs(args.messages) do
  local role = role_of(message.user, message.room)
  local outcome, id = screen(message, role)
  if not message.remark and outcome ~= "accepted" and outcome ~= "duplicate" then
    tally({ ["refused_" .. outcome] = 1 })
    -- A blocked user gets no notice, which is what leaves the trace of other refusals.
    if outcome == "blocked" and redis.call("SET", key("told", outcome, message.channel, message.user), 1, "NX", "EX", 3600) then
      trace(message.channel, { event = "refused", user = message.user, reason = outcome })
    end
  end
  verdicts[i] = { outcome = outcome, role = role, entry = id }
end
return answer(verdicts)
