local transcripts = {}

local function announce(kind, channel)
  redis.call("PUBLISH", key("transcripts"), cjson.encode({ kind = kind, channel = channel }))
end

function transcripts.add(channel, json)
  redis.call("XADD", key("transcript", channel), "*", "json", json)
  redis.call("ZADD", key("transcripts"), "NX", now, channel)
  announce("added", channel)
end

-- The position of the last line, or nil.
function transcripts.last(channel)
  local line = redis.call("XREVRANGE", key("transcript", channel), "+", "-", "COUNT", 1)[1]
  return line and line[1]
end

function transcripts.clear(channel)
  if redis.call("DEL", key("transcript", channel)) == 1 then
    redis.call("ZREM", key("transcripts"), channel)
    announce("reset", channel)
  end
end
