--- use lanes
-- Room for a whole album or paste, with other people's messages in between.
local BUNDLE_REACH = 64

-- The entries that make one turn with `first`.
local function turn_entries(lane, first)
  if not first.bundle then
    return { first }
  end
  local parts = {}
  for _, entry in ipairs(read_entries(lane.stream, BUNDLE_REACH)) do
    if entry.bundle == first.bundle and entry.user == first.user then
      table.insert(parts, entry)
    end
  end
  return parts
end

local function discard(lane, entries)
  for _, entry in ipairs(entries) do
    redis.call("XDEL", lane.stream, entry.id)
    if entry.files then
      redis.call("XDEL", key("downloads", lane.channel), entry.id)
    end
  end
end

local function is_stopped(channel, id)
  return redis.call("GET", key("stop", channel)) == id
end
