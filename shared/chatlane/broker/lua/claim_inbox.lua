-- Leases chats that are due a turn, with all that an ordinary turn needs.
--
-- args  as in lib/claim.lua, and
--       history_turns, facts, day, file_wait_ms, models (names, to report their outages)
--       suspect_room  crashes -> how many more entries with that count this worker may run
--- use claim
--- use turns
--- use access
--- use usage
local SUSPECT_PAUSE_MS = 250

local function awaits_files(lane, entries)
  for _, entry in ipairs(entries) do
    if entry.files and redis.call("XRANGE", key("downloads", lane.channel), entry.id, entry.id)[1] then
      return true
    end
  end
  return false
end

local function take_journal(state)
  local records = {}
  while state["journal:" .. #records] do
    local field = "journal:" .. #records
    records[#records + 1], state[field] = state[field], nil
  end
  return records
end

local function newest_facts(scope)
  local flat, facts = redis.call("ZRANGE", key("memory", scope), -args.facts, -1, "WITHSCORES"), {}
  for i = 1, #flat, 2 do
    table.insert(facts, { flat[i], tonumber(flat[i + 1]) })
  end
  return facts
end

-- A summary that is being written takes one of the model's slots.
args.slots = args.slots and args.slots - redis.call("EXISTS", key("lock", "summary"))

local failing = {}
for _, model in ipairs(args.models) do
  if redis.call("EXISTS", key("outage", model)) == 1 then
    table.insert(failing, model)
  end
end

return claim("inbox", function(lane, first, state)
  local entries = first and turn_entries(lane, first) or {}
  local user = first and first.user or ""
  local role = first and role_of(user, first.room)
  -- Somebody who has lost access since they wrote reaches no model either.
  if not role or is_stopped(lane.channel, first.id) then
    discard(lane, entries)
    redis.call("DEL", key("stop", lane.channel))
    advance(lane)
    return nil
  end

  local last = entries[#entries]
  local files_due = time_of(last.id) + args.file_wait_ms
  if tonumber(last.wait_until or 0) > now then
    return put_off(lane, last.wait_until, "waiting for more parts")
  elseif files_due > now and awaits_files(lane, entries) then
    return put_off(lane, files_due, "waiting for files")
  elseif args.suspect_room[state.crashes or "0"] then
    if args.suspect_room[state.crashes] < 1 then
      return put_off(lane, now + SUSPECT_PAUSE_MS, "waiting to run apart after crashes")
    end
    args.suspect_room[state.crashes] = args.suspect_room[state.crashes] - 1
  end

  local chat = read_hash(key("chat", lane.channel))
  return {
    entries = entries,
    role = role,
    chat = unless_empty(chat),
    history = unless_empty(redis.call("LRANGE", key("history", lane.channel), -args.history_turns, -1)),
    journal = unless_empty(take_journal(state)),
    facts = unless_empty(newest_facts(first.room and (first.memory or lane.channel) or user)),
    talk = first.room and unless_empty(redis.call("LRANGE", key("talk", first.room), 0, -1)),
    zone = redis.call("HGET", key("zones"), user) or nil,
    used = used_today(args.day, user),
    failing_models = unless_empty(failing),
  }
end)
