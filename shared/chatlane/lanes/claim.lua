--- use lanes/lib
-- Leases due lanes, oldest first.
--
-- `slots` is the most lanes that all consumers together may hold, or nil for no limit.
-- `prepare(lane, first_entry, state)` gives a lane's work, or nil after putting it off or advancing it.
local MOST_EXAMINED = 256
local NEWER_FORMAT_PAUSE_MS = 5000

local function due_in(set, most)
  return redis.call("ZRANGEBYSCORE", set, "-inf", instant, "LIMIT", 0, most)
end

local function first_score(set)
  return tonumber(redis.call("ZRANGE", set, 0, 0, "WITHSCORES")[2]) or math.huge
end

local function claim(kind, prepare, slots)
  local ready, leased = key("ready", args.queue), key("leased", args.queue)
  local result = { claims = {}, newer = {} }
  if math.min(first_score(ready), first_score(leased)) <= instant then
    even_when_full()
  end

  -- A lease that ran out is a crash, unless its holder later reports that it was only cut off.
  for _, channel in ipairs(due_in(leased, MOST_EXAMINED)) do
    local lane = lane_of(kind, channel)
    redis.call("HSET", lane.state, "lapsed", redis.call("HGET", lane.state, "token") or "")
    end_lease(lane)
    redis.call("HINCRBY", lane.state, "crashes", 1)
    redis.call("ZADD", ready, now - args.lease_ms, channel)
  end

  local free_slots = slots and slots - redis.call("ZCARD", leased) or math.huge
  local wanted = math.min(args.most, free_slots)
  for _, channel in ipairs(due_in(ready, math.max(wanted, 0))) do
    local lane = lane_of(kind, channel)
    local first = read_entries(lane.stream, 1)[1]
    if first and tonumber(first.v) > FORMAT then
      put_off(lane, now + NEWER_FORMAT_PAUSE_MS, "newer_format")
      table.insert(result.newer, channel)
    else
      local state = read_hash(lane.state)
      local work = prepare(lane, first, state)
      if work then
        redis.call("ZREM", ready, channel)
        redis.call("ZADD", leased, now + args.lease_ms, channel)
        redis.call("HSET", lane.state, "token", args.token, "holder", args.holder, "why", "")
        work.channel, work.token, work.now = channel, args.token, now
        work.state = unless_empty(state)
        table.insert(result.claims, work)
      end
    end
  end

  local next_due = first_score(leased)
  if free_slots > #result.claims then
    next_due = math.min(next_due, first_score(ready))
    if next_due <= instant then
      wake(key("wake", args.queue))
    end
  end
  result.next_ms = next_due < math.huge and math.ceil(math.max(next_due - instant, 0)) or nil
  result.claims, result.newer = unless_empty(result.claims), unless_empty(result.newer)
  return answer(result)
end
