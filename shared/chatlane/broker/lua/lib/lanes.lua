-- A lane with work is in exactly one of its queue's two sets: ready (perhaps for later) or leased.
local FORMAT = 1

local function lane_of(kind, channel)
  local queue = kind == "inbox" and kind or kind .. ":" .. string.match(channel, "^[^:]*")
  return {
    kind = kind,
    channel = channel,
    stream = key(kind, channel),
    state = key("lane", kind, channel),
    ready = key("ready", queue),
    leased = key("leased", queue),
    wake = key("wake", queue),
  }
end

local function wake(wake_key)
  if redis.call("EXISTS", wake_key) == 0 then
    redis.call("RPUSH", wake_key, 1)
  end
end

-- Ids are <milliseconds>-<serial>. The serial is global, so an id is never used twice.
local function new_id()
  local serial = redis.call("HINCRBY", key("meta"), "serial", 1)
  local ms = math.max(now, tonumber(redis.call("HGET", key("meta"), "ms") or 0))
  redis.call("HSET", key("meta"), "ms", ms)
  return string.format("%.0f-%.0f", ms, serial)
end

local function time_of(id)
  return tonumber(string.match(id, "^%d+"))
end

local function serial_of(id)
  return tonumber(string.match(id, "%d+$"))
end

local function read_entries(stream, count)
  local entries = {}
  for i, raw in ipairs(redis.call("XRANGE", stream, "-", "+", "COUNT", count)) do
    entries[i] = to_table(raw[2])
    entries[i].id = raw[1]
  end
  return entries
end

local function is_leased(lane)
  return redis.call("ZSCORE", lane.leased, lane.channel) ~= false
end

local function holds(lane, token)
  return redis.call("HGET", lane.state, "token") == token
end

-- The lane has new work. One that is leased or put off keeps its place.
local function offer(lane)
  if not is_leased(lane) and redis.call("ZADD", lane.ready, "NX", instant, lane.channel) == 1 then
    wake(lane.wake)
  end
end

local function append(lane, fields, id)
  id = id or new_id()
  redis.call("XADD", lane.stream, id, "v", FORMAT, unpack(flatten(fields)))
  offer(lane)
  return id
end

local function put_off(lane, due, why)
  redis.call("ZADD", lane.ready, due, lane.channel)
  redis.call("HSET", lane.state, "why", why)
end

-- What the lane was put off for has happened.
local function resume(lane, why)
  if redis.call("HGET", lane.state, "why") == why and not is_leased(lane) then
    redis.call("ZADD", lane.ready, instant, lane.channel)
    wake(lane.wake)
  end
end

local function end_lease(lane)
  redis.call("ZREM", lane.leased, lane.channel)
  redis.call("HDEL", lane.state, "token", "holder")
end

-- The first entry is gone: forget its tries, and go to the back of the queue or disappear.
local function advance(lane)
  redis.call("ZREM", lane.leased, lane.channel)
  redis.call("DEL", lane.state)
  local has_entries = redis.call("XLEN", lane.stream) > 0
  if not has_entries then
    redis.call("DEL", lane.stream)
  end
  local has_frame = lane.kind == "outbox" and redis.call("EXISTS", key("activity", lane.channel)) == 1
  if has_entries or has_frame then
    redis.call("ZADD", lane.ready, instant, lane.channel)
    wake(lane.wake)
  else
    redis.call("ZREM", lane.ready, lane.channel)
  end
  return has_entries
end

-- Copy an entry to `dead`, with all its fields and any `notes` for a retry.
local function bury(lane, id, reason, notes)
  local raw = redis.call("XRANGE", lane.stream, id, id)[1]
  if raw then
    local fields = to_table(raw[2])
    for name, value in pairs(notes or {}) do
      fields[name] = value
    end
    redis.call("XADD", key("dead"), "*", "kind", lane.kind, "channel", lane.channel,
      "entry", id, "reason", reason, unpack(flatten(fields)))
  end
end
