-- Erases what one chat holds of a user's, and ends any work on it.
--
-- args  user, channel
--- use lanes
--- use epoch
--- use erase
local user, channel = args.user, args.channel
redis.call("DEL", key("activity", channel))

for _, kind in ipairs({ "inbox", "outbox", "downloads" }) do
  local lane = lane_of(kind, channel)
  local first = read_entries(lane.stream, 1)[1]
  rebuild(lane.stream, user)
  if first and first.user == user then
    local token = redis.call("HGET", lane.state, "token")
    if token and kind == "inbox" then
      redis.call("HSET", key("chat", channel), "unpaid", token)
    end
    -- This takes the lease away, with the journal.
    advance(lane)
    if kind == "inbox" then
      redis.call("DEL", key("stop", channel))
      redis.call("PUBLISH", key("stop"), first.id)
    end
  end
end

local function keep_others(list, edit)
  local records, lifetime = redis.call("LRANGE", list, 0, -1), redis.call("PTTL", list)
  redis.call("DEL", list)
  for _, record in ipairs(records) do
    local item = cjson.decode(record)
    if item.user ~= user then
      redis.call("RPUSH", list, edit and edit(item) or record)
    end
  end
  if lifetime > 0 then
    redis.call("PEXPIRE", list, lifetime)
  end
end

-- What other people quoted may be this user's.
keep_others(key("history", channel), function(turn)
  turn.quote = nil
  return cjson.encode(turn)
end)
local room = redis.call("HGET", key("chat", channel), "room")
if room then
  keep_others(key("talk", room))
end
for id, record in pairs(read_hash(key("approvals", channel))) do
  if cjson.decode(record).user == user then
    redis.call("HDEL", key("approvals", channel), id)
  end
end
raise_epoch(channel)
return answer(true)
