local unanswered = {}
local MOST_MARKS = 1000

-- `mark` is a `Mark`.
function unanswered.note(mark, keep_ms)
  redis.call("LPUSH", key("unanswered"), cjson.encode(mark))
  redis.call("LTRIM", key("unanswered"), 0, MOST_MARKS - 1)
  redis.call("PEXPIRE", key("unanswered"), keep_ms)
end
