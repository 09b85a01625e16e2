-- Ends a turn: removes its entries, appends history, records usage and queues the reply.
--
-- args  channel, token, user, entries (ids), keep_ms, day
--       reply, anchor
--       history, history_if_stopped   the turn as JSON, for either ending
--       notes    fields to set on the chat
--       totals   fields to add to on the chat
--       tokens   to charge to the user
--       frees_slot  whether other chats may be waiting for this one's model slot
--       claimed_at, family   for the timeline
--       failure  why the entries go to `dead`
--
-- "committed"
-- "stopped"  a user stopped it first, so the reply was dropped
-- "lost"     nothing changed: the lease is gone, or this call is a repeat
--- use replies
--- use turns
--- use trail
local HISTORY_TURNS = 200
local USAGE_MS = 35 * 86400000

local lane = lane_of("inbox", args.channel)
if not holds(lane, args.token) then
  return answer("lost")
end
local stopped = is_stopped(args.channel, args.entries[1])
-- Deleting first lets a full Redis drain.
redis.call("DEL", key("stop", args.channel), key("activity", args.channel))

for _, id in ipairs(args.entries) do
  if args.failure and not stopped then
    bury(lane, id, args.failure)
  end
  redis.call("XDEL", lane.stream, id)
end
local more_waiting = advance(lane)
if args.frees_slot then
  wake(lane.wake)
end

local chat = key("chat", args.channel)
-- A message from before /new leaves nothing in the new conversation.
if serial_of(args.entries[1]) > tonumber(redis.call("HGET", chat, "epoch") or 0) then
  local turn = args[stopped and "history_if_stopped" or "history"]
  if turn then
    local history = key("history", args.channel)
    if redis.call("RPUSH", history, turn) > HISTORY_TURNS then
      redis.call("LTRIM", history, -HISTORY_TURNS, -1)
    end
    redis.call("ZADD", key("histories"), "NX", now, args.channel)
  end
  write_hash(chat, args.notes)
end
for name, amount in pairs(args.totals) do
  redis.call("HINCRBY", chat, name, amount)
end
redis.call("PEXPIRE", chat, args.keep_ms)

if args.tokens > 0 then
  local usage = key("usage", args.day)
  redis.call("HINCRBY", usage, args.user, args.tokens)
  redis.call("HINCRBY", usage, "all", args.tokens)
  redis.call("PEXPIRE", usage, USAGE_MS)
end

local outcome = stopped and "stopped" or args.failure and "failed" or "answered"
trace(args.channel, {
  event = outcome,
  turn = args.entries[1],
  user = args.user,
  claimed_at = args.claimed_at,
  family = args.family,
  tokens = args.tokens,
  reason = not stopped and args.failure or nil,
})
args.totals[outcome] = 1
args.totals.wait_ms = math.max(args.claimed_at - time_of(args.entries[1]), 0)
args.totals.work_ms = math.max(now - args.claimed_at, 0)
tally(args.totals)

if stopped then
  return answer("stopped")
end
if args.reply then
  queue_reply(args.channel, args.reply, args.user, args.anchor or more_waiting, args.entries[1])
end
return answer("committed")
