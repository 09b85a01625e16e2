-- A reminder is the hash reminder:<id>. Its id is in `reminders`, scored by when it is due, and
-- in its user's and its chat's set.
--- use replies
--- use access
--- use places
--- use trail

local function due_of(id)
  return tonumber(redis.call("ZSCORE", key("reminders"), id))
end

local function read_reminder(id)
  local stored = read_hash(key("reminder", id))
  local zone = redis.call("HGET", key("zones"), stored.user) or nil
  return { id = id, due = due_of(id), user = stored.user, json = stored.json, zone = zone }
end

local function remove_reminder(id)
  local stored = read_hash(key("reminder", id))
  redis.call("DEL", key("reminder", id))
  redis.call("ZREM", key("reminders"), id)
  redis.call("SREM", key("reminders", "of", stored.user), id)
  redis.call("SREM", key("reminders", "in", stored.channel), id)
end

local function turn_is_over(asker)
  local forgotten = tonumber(redis.call("HGET", key("chat", asker.channel), "forgotten") or 0)
  return not holds(lane_of("inbox", asker.channel), asker.token) or asker.serial <= forgotten
end

-- Makes a change for `asker`, and answers a repeat of the request as it answered the first time.
-- A turn that has lost its lease, or was forgotten, changes nothing and gets null.
local function once(asker, change)
  if asker.token and turn_is_over(asker) then
    return "null"
  end
  local memo = key("seen", "reminders", asker.request)
  local result = redis.call("GET", memo)
  if not result then
    result = answer(change())
    redis.call("SET", memo, result, "PX", SEEN_MS)
  end
  return result
end
