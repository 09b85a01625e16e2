-- A message's files are *held* from before they are fetched until its turn ends. A held file is
-- never evicted, so space is reserved for it first. Other files stay only while there is space.
--- use db/once
--- use lanes/lib
local media = {}
-- Of CHATLANE_MEDIA_MB, what one user and what all guests together may hold.
local USER_SHARE, GUEST_SHARE = 0.25, 0.5

-- Longer than a file is kept, since retention may run late.
local INDEX_MS = 30 * DAY_MS

-- Lets erasure find a user's file. Call it before the file joins the others.
function media.index(file, user)
  if redis.call("EXISTS", key("media")) == 0 then
    redis.call("HSET", META, "media_indexed", "done")
  end
  if user then
    redis.call("ZADD", key("files_of", user), now, file)
    redis.call("ZREMRANGEBYSCORE", key("files_of", user), "-inf", now - INDEX_MS)
    redis.call("PEXPIRE", key("files_of", user), INDEX_MS)
  end
end

-- Also removes the pictures that were made of it. Gives the bytes that all files take afterwards.
function media.remove(file)
  for number = 1, tonumber(redis.call("HGET", key("media", file), "pictures") or 0) do
    media.remove(file .. ":" .. number)
  end
  local size = redis.call("HSTRLEN", key("media", file), "data")
  redis.call("DEL", key("media", file))
  redis.call("ZREM", key("media"), file)
  return redis.call("HINCRBY", META, "media_bytes", 0 - size)
end

function media.is_held(entry_id)
  return redis.call("HEXISTS", key("media_holds"), entry_id) == 1
end

local function held_bytes(who)
  return tonumber(redis.call("HGET", key("media_held"), who) or 0)
end

local function count_held(hold, sign)
  for _, who in ipairs({ "all", hold.user, hold.is_guest and "guests" or nil }) do
    if redis.call("HINCRBY", key("media_held"), who, sign > 0 and hold.bytes or 0 - hold.bytes) <= 0 then
      redis.call("HDEL", key("media_held"), who)
    end
  end
end

-- `hold` has the entry's channel and user, is_guest, and the count and the bytes of its files.
function media.hold(entry_id, hold)
  if redis.call("HSETNX", key("media_holds"), entry_id, cjson.encode(hold)) == 1 then
    count_held(hold, 1)
  end
end

-- Ends an entry's hold, and deletes its files except those with a picture in the set `kept`.
function media.release(entry_id, kept)
  local record = redis.call("HGET", key("media_holds"), entry_id)
  if not record then
    return
  end
  local hold = cjson.decode(record)
  redis.call("HDEL", key("media_holds"), entry_id)
  count_held(hold, -1)
  for position = 0, hold.count - 1 do
    local file = entry_id .. ":" .. position
    if not (kept[file] or kept[file .. ":1"]) then
      media.remove(file)
    end
  end
end

-- Ends the holds of messages that left the inbox without a turn, as stopped ones do.
function media.release_orphans()
  for entry_id, record in pairs(read_hash(key("media_holds"))) do
    if not read_entry(lane_of("inbox", cjson.decode(record).channel), entry_id) then
      media.release(entry_id, {})
    end
  end
end

-- Whoever holds nothing may pass their share, so that one large album is never shut out.
local function is_within(who, bytes, limit)
  local held = held_bytes(who)
  return held == 0 or held + bytes <= limit
end

-- Whether `user` may hold so many more bytes. Without a user, shares do not count.
function media.has_space(bytes, cap_bytes, user, is_guest)
  local function fits()
    return is_within("all", bytes, cap_bytes)
      and (not user or is_within(user, bytes, USER_SHARE * cap_bytes))
      and (not (user and is_guest) or is_within("guests", bytes, GUEST_SHARE * cap_bytes))
  end
  if fits() then
    return true
  elseif once.keep_quiet("media orphans", 1000) then
    media.release_orphans()
  end
  return fits()
end

-- Evicts the oldest files that are not held, until all fit under the cap. Gives whether they do.
function media.make_space(cap_bytes)
  local total, rank = tonumber(redis.call("HGET", META, "media_bytes") or 0), 0
  while total > cap_bytes do
    local file = redis.call("ZRANGE", key("media"), rank, rank)[1]
    if not file then
      return false
    elseif media.is_held(string.match(file, "^[^:]*")) then
      rank = rank + 1
    else
      total = media.remove(file)
    end
  end
  return true
end

-- Gives whether all files still fit under the cap.
function media.add(file, fields, cap_bytes)
  write_hash(key("media", file), fields)
  redis.call("ZADD", key("media"), instant, file)
  redis.call("HINCRBY", META, "media_bytes", #(fields.data or ""))
  return media.make_space(cap_bytes)
end
