-- One snapshot of the queues. It writes nothing, and its cost does not grow with their length.
--- use lanes/lib

local function kind_of(queue)
  return string.match(queue, "^[^:]*")
end

-- The runs of ranks that hold each state. A lane whose lease has run out is waiting again.
local function runs_of(queue)
  local ready, leased = key("ready", queue), key("leased", queue)
  local due, lapsed = redis.call("ZCOUNT", ready, "-inf", instant), redis.call("ZCOUNT", leased, "-inf", instant)
  return {
    waiting = { { set = leased, from = 0, size = lapsed }, { set = ready, from = 0, size = due } },
    put_off = { { set = ready, from = due, size = redis.call("ZCARD", ready) - due } },
    running = { { set = leased, from = lapsed, size = redis.call("ZCARD", leased) - lapsed } },
  }
end

local function consumers_of(queue)
  local consumers = {}
  for _, holder in ipairs(redis.call("ZRANGEBYSCORE", key("live", queue), now, "+inf")) do
    local about = redis.call("GET", key("consumer", holder))
    if about then
      table.insert(consumers, cjson.decode(about))
    end
  end
  return consumers
end

local function summarise(queue, runs)
  local summary = { name = queue, consumers = unless_empty(consumers_of(queue)), longest_wait_ms = 0 }
  for state, of_state in pairs(runs) do
    summary[state] = 0
    for _, run in ipairs(of_state) do
      summary[state] = summary[state] + run.size
      if state == "waiting" and run.size > 0 then
        local since = tonumber(redis.call("ZRANGE", run.set, 0, 0, "WITHSCORES")[2])
        summary.longest_wait_ms = math.max(summary.longest_wait_ms, math.floor(instant - since))
      end
    end
  end
  return summary
end

local function describe(kind, channel)
  local lane = lane_of(kind, channel)
  local lease_ends = tonumber(redis.call("ZSCORE", lane.leased, channel))
  local due = lease_ends or tonumber(redis.call("ZSCORE", lane.ready, channel))
  if not due then
    return nil
  end
  local state = due <= instant and "waiting" or lease_ends and "running" or "put_off"
  local notes, first = read_hash(lane.state), read_entries(lane.stream, 1)[1]
  return {
    kind = kind,
    channel = channel,
    state = state,
    entries = redis.call("XLEN", lane.stream),
    first = first and first.id,
    age_ms = first and math.max(now - time_of(first.id), 0),
    holder = state == "running" and notes.holder or nil,
    until_ms = state == "put_off" and math.ceil(due) or nil,
    why = lease_ends and state == "waiting" and "lapsed" or notes.why,
    tries = notes.tries,
  }
end

local function page(runs)
  local lanes, skip = {}, args.offset
  for _, state in ipairs(args.state and { args.state } or args.states) do
    for _, queue in ipairs(args.queues) do
      local kind = kind_of(queue)
      for _, run in ipairs((args.kind or kind) == kind and runs[queue][state] or {}) do
        local take = math.min(run.size - skip, args.limit - #lanes)
        if take > 0 then
          for _, channel in ipairs(redis.call("ZRANGE", run.set, run.from + skip, run.from + skip + take - 1)) do
            lanes[#lanes + 1] = describe(kind, channel)
          end
        end
        skip = math.max(skip - run.size, 0)
      end
    end
  end
  return lanes
end

local queues, runs, lanes = {}, {}, {}
for i, queue in ipairs(args.queues) do
  runs[queue] = runs_of(queue)
  queues[i] = summarise(queue, runs[queue])
end
if args.channel then
  for _, kind in ipairs(LANE_KINDS) do
    lanes[#lanes + 1] = describe(kind, args.channel)
  end
else
  lanes = page(runs)
end
return answer({
  now = now,
  queues = queues,
  lanes = unless_empty(lanes),
  dead = redis.call("XLEN", DEAD),
})
