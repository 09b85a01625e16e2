-- Screens a batch of messages, and stores the prompts among them. A full Redis refuses it.
--
-- args  open, rate_limit, queue_limit, bundle_wait_ms
--       messages  channel, event, user, room, sent_at, named (on the allow list)
--                 and for a prompt: json, bundle, more, files (JSON)
--
-- For each message, an `outcome` and the sender's `role`:
--   "accepted"   stored, or for a command, free to run
--   "duplicate", "blocked", "stranger", "flooding", "queue_full"   nothing stored
--- use replies
--- use access

local function is_welcome(message)
  if message.room and redis.call("HEXISTS", key("groups"), message.room) == 1 then
    return true
  end
  return args.open and not (message.room and redis.call("SISMEMBER", key("uninvited"), message.room) == 1)
end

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

local function store(lane, message)
  local id = append(lane, {
    json = message.json,
    user = message.user,
    named = message.named and 1 or nil,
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
  return id
end

local function screen(message, role)
  local lane = lane_of("inbox", message.channel)
  if redis.call("EXISTS", key("seen", message.event)) == 1 then
    return "duplicate"
  elseif redis.call("SISMEMBER", key("blocked"), message.user) == 1 then
    return "blocked"
  elseif not role then
    return "stranger"
  elseif is_flooding(message) then
    return "flooding"
  elseif not message.json then
    return "accepted"
  elseif redis.call("XLEN", lane.stream) >= args.queue_limit then
    return "queue_full"
  end
  return "accepted", store(lane, message)
end

local verdicts = {}
for i, message in ipairs(args.messages) do
  local role = role_of(message.user) or (message.named and "member") or (is_welcome(message) and "guest") or nil
  local outcome, id = screen(message, role)
  verdicts[i] = { outcome = outcome, role = role, entry = id }
end
return answer(verdicts)
