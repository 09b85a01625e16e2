-- Moves dead entries to the back of their lanes, under new ids.
--
--
-- How many were moved. A message from a blocked user stays where it is.
--- use lanes/lib
--- use features/access/lib
--- use features/timeline/lib
-- The parts of an album or a split paste were buried by one script, so this close together.
local BUNDLE_SPAN_MS = 100

local function read_dead(from, to)
  local entries = {}
  for i, raw in ipairs(redis.call("XRANGE", DEAD, from, to)) do
    entries[i] = { id = raw[1], fields = to_table(raw[2]) }
  end
  return entries
end

local function whole_turn(entry)
  local own, at = entry.fields, time_of(entry.id)
  if not own.bundle then
    return { entry }
  end
  local parts = {}
  for _, near in ipairs(read_dead(at - BUNDLE_SPAN_MS, at + BUNDLE_SPAN_MS)) do
    local other = near.fields
    if other.bundle == own.bundle and other.channel == own.channel and other.user == own.user then
      table.insert(parts, near)
    end
  end
  return parts
end

-- A stored file is named after its entry, so the new entry fetches its files again.
local function fetch_files(channel, fields, id)
  local readable, message = pcall(cjson.decode, fields.json)
  if readable and message.attachments then
    append(lane_of("downloads", channel), { json = cjson.encode(message.attachments), user = fields.user }, id)
  end
end

local function revive(entry)
  local fields = entry.fields
  local lane = lane_of(fields.kind, fields.channel)
  for _, name in ipairs({ "kind", "channel", "entry", "reason", "wait_until" }) do
    fields[name] = nil
  end
  -- Not `append`, which would stamp it with today's format version.
  local id = new_id()
  redis.call("XADD", lane.stream, id, unpack(flatten(fields)))
  offer(lane)
  if fields.files then
    fetch_files(lane.channel, fields, id)
  end
  redis.call("XDEL", DEAD, entry.id)
  return lane, lane.kind == "inbox" and id or fields.turn
end

local moved = 0
for _, id in ipairs(args.ids) do
  local entry = read_dead(id, id)[1]
  local fields = entry and entry.fields
  if entry and not (fields.kind == "inbox" and access.is_blocked(fields.user)) then
    for position, part in ipairs(whole_turn(entry)) do
      local lane, turn = revive(part)
      if position == 1 then
        timeline.record(lane.channel, { event = "retried", turn = turn })
      end
      moved = moved + 1
    end
  end
end
return answer(moved)
