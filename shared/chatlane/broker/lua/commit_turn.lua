-- Ends a turn: removes its entries, appends history, records usage and queues the reply.
--
-- args  channel, token, user, entries (ids), keep_ms, day
--       reply, reply_if_stopped, anchor
--       history, history_if_stopped   the turn as JSON, for either ending
--       summarise_after   turns that may gather before a summary is due
--       notes       fields to set on the chat; "" deletes one
--       totals      fields to add to on the chat
--       spending    see lib/usage.lua
--       approval    id, json, keep_ms: a tool call that waits for the user's answer
--       frees_slot  whether other chats may be waiting for this one's model slot
--       claimed_at, family, tokens_so_far, declined   for the timeline
--       failure     why the entries go to `dead`
--
-- "committed"
-- "stopped"  a user stopped it first, or has been blocked, so the reply was dropped
-- "lost"     nothing changed: the lease is gone, or this call is a repeat
--- use replies
--- use turns
--- use trail
--- use epoch
--- use usage
--- use places
--- use access
local HISTORY_TURNS, MOST_APPROVALS = 200, 50
local channel, id = args.channel, args.entries[1]
local lane, chat = lane_of("inbox", channel), key("chat", channel)

local function remember(turn)
  local history = key("history", channel)
  if redis.call("RPUSH", history, turn) > HISTORY_TURNS then
    redis.call("LTRIM", history, -HISTORY_TURNS, -1)
  end
  redis.call("ZADD", key("histories"), "NX", now, channel)
  if redis.call("HINCRBY", chat, "unsummarised", 1) > (args.summarise_after or math.huge) then
    redis.call("ZADD", key("summaries"), "NX", now, channel)
  end
end

local function await_approval(approval)
  local approvals = key("approvals", channel)
  local waiting = {}
  for other, record in pairs(read_hash(approvals)) do
    table.insert(waiting, { id = other, serial = cjson.decode(record).serial })
  end
  table.sort(waiting, function(a, b) return a.serial > b.serial end)
  for i = MOST_APPROVALS, #waiting do
    redis.call("HDEL", approvals, waiting[i].id)
  end
  redis.call("HSET", approvals, approval.id, cjson.encode({
    user = args.user,
    -- These tell an answer from a message that was sent before the request.
    serial = redis.call("HINCRBY", key("meta"), "serial", 1),
    at = now,
    expires = now + approval.keep_ms,
    json = approval.json,
  }))
  redis.call("PEXPIRE", approvals, approval.keep_ms)
end

if not holds(lane, args.token) then
  -- /forget takes a lease away, but must not make the turn free.
  if redis.call("HGET", chat, "unpaid") == args.token then
    redis.call("HDEL", chat, "unpaid")
    charge(args.day, args.user, channel, args.spending)
  end
  return answer("lost")
end
local stopped = is_stopped(channel, id) or is_blocked(args.user)
-- Deleting first lets a full Redis drain.
redis.call("DEL", key("stop", channel), key("activity", channel))

for _, entry in ipairs(args.entries) do
  if args.failure and not stopped then
    bury(lane, entry, args.failure)
  end
  redis.call("XDEL", lane.stream, entry)
end
local more_waiting = advance(lane)
if args.frees_slot then
  wake(lane.wake)
end

if is_current(channel, serial_of(id)) then
  local turn = args[stopped and "history_if_stopped" or "history"]
  if turn then
    remember(turn)
  end
  if args.approval and not stopped then
    await_approval(args.approval)
  end
  for name, value in pairs(args.notes) do
    if value == "" then
      redis.call("HDEL", chat, name)
    else
      redis.call("HSET", chat, name, value)
    end
  end
end
for name, amount in pairs(args.totals) do
  redis.call("HINCRBY", chat, name, amount)
end
local tokens = charge(args.day, args.user, channel, args.spending)
redis.call("PEXPIRE", chat, args.keep_ms)
note_place(args.user, channel, args.keep_ms)

local outcome = stopped and "stopped" or args.failure and "failed" or "answered"
trace(channel, {
  event = outcome,
  turn = id,
  user = args.user,
  claimed_at = args.claimed_at,
  family = args.family,
  tokens = tokens + (args.tokens_so_far or 0),
  reason = not stopped and (args.failure or args.declined) or nil,
})
local counters = count_tokens(args.totals, args.spending)
counters[outcome] = 1
counters.wait_ms = math.max(args.claimed_at - time_of(id), 0)
counters.work_ms = math.max(now - args.claimed_at, 0)
tally(counters)

local reply = args[stopped and "reply_if_stopped" or "reply"]
if reply then
  queue_reply(channel, reply, args.user, args.anchor or more_waiting, id)
end
return answer(stopped and "stopped" or "committed")
