-- Leases chats that are due a turn, with all that an ordinary turn needs.
--
-- args  as in lib/claim.lua, and
--       history_turns, file_wait_ms, models (names, to report their outages)
--       suspect_after  crashes after which an entry runs with no other suspect beside it
--       has_suspect    whether this worker is running one
--- use claim
--- use turns
--- use access
local SUSPECT_PAUSE_MS = 250
local has_suspect = args.has_suspect

local function awaits_files(lane, entries)
  for _, entry in ipairs(entries) do
    if entry.files and redis.call("XRANGE", key("downloads", lane.channel), entry.id, entry.id)[1] then
      return true
    end
  end
  return false
end

local failing = {}
for _, model in ipairs(args.models) do
  if redis.call("EXISTS", key("outage", model)) == 1 then
    table.insert(failing, model)
  end
end

return claim("inbox", function(lane, first, state)
  local entries = first and turn_entries(lane, first) or {}
  if not first or is_stopped(lane.channel, first.id) then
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
  elseif tonumber(state.crashes or 0) >= args.suspect_after then
    if has_suspect then
      return put_off(lane, now + SUSPECT_PAUSE_MS, "waiting to run apart after crashes")
    end
    has_suspect = true
  end

  local chat = read_hash(key("chat", lane.channel))
  return {
    entries = entries,
    role = role_of(first.user) or (first.named and "member") or "guest",
    chat = unless_empty(chat),
    history = unless_empty(redis.call("LRANGE", key("history", lane.channel), -args.history_turns, -1)),
    failing_models = unless_empty(failing),
  }
end)
