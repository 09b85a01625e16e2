local transcripts = {}

-- `news` is a `News` from hosting.py, in JSON.
local function announce(news)
  redis.call("PUBLISH", key("transcripts"), news)
end

-- The position of the last line, or "0".
function transcripts.last(channel)
  local line = redis.call("XREVRANGE", key("transcript", channel), "+", "-", "COUNT", 1)[1]
  return line and line[1] or "0"
end

function transcripts.add(channel, json)
  local previous = transcripts.last(channel)
  local position = redis.call("XADD", key("transcript", channel), "*", "json", json)
  redis.call("ZADD", key("transcripts"), "NX", now, channel)
  local head = cjson.encode({ kind = "added", channel = channel, previous = previous })
  announce(head:sub(1, -2) .. ',"added":["' .. position .. '",' .. json .. "]}")
end

function transcripts.clear(channel)
  if redis.call("DEL", key("transcript", channel)) == 1 then
    redis.call("ZREM", key("transcripts"), channel)
    announce(cjson.encode({ kind = "reset", channel = channel }))
  end
end
