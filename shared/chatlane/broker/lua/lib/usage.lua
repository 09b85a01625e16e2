local USAGE_MS = 35 * 86400000

-- Charge model calls to a user, a chat and the whole bot ("all").
-- `spending` maps a model to its calls, input, cached and output. Gives the tokens charged.
local function charge(day, user, channel, spending)
  local tokens, usage = 0, key("usage", day)
  for model, spent in pairs(spending) do
    tokens = tokens + spent.input + spent.output
    redis.call("HINCRBY", key("chat", channel), "input_tokens", spent.input)
    redis.call("HINCRBY", key("chat", channel), "output_tokens", spent.output)
    for _, who in ipairs({ user, "all" }) do
      local detail = key("spend", day, who)
      for name, amount in pairs(spent) do
        if amount > 0 and redis.call("HINCRBY", detail, name .. " " .. model, amount) == amount then
          redis.call("PEXPIRE", detail, USAGE_MS)
        end
      end
    end
  end
  if tokens > 0 then
    redis.call("HINCRBY", usage, user, tokens)
    if redis.call("HINCRBY", usage, "all", tokens) == tokens then
      redis.call("PEXPIRE", usage, USAGE_MS)
    end
  end
  return tokens
end

local function used_today(day, user)
  local used = redis.call("HMGET", key("usage", day), user, "all")
  return { user = used[1] or 0, bot = used[2] or 0 }
end

-- The same figures, for operators' charts.
local function count_tokens(counters, spending)
  for _, spent in pairs(spending) do
    counters.input_tokens = (counters.input_tokens or 0) + spent.input
    counters.output_tokens = (counters.output_tokens or 0) + spent.output
  end
  return counters
end
