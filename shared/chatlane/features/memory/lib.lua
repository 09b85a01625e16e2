local memory = {}
local FACTS_IN_PROMPT = 30

-- Pairs of a fact's JSON and its number.
function memory.newest(scope)
  local flat, facts = redis.call("ZRANGE", key("memory", scope), -FACTS_IN_PROMPT, -1, "WITHSCORES"), {}
  for i = 1, #flat, 2 do
    table.insert(facts, { flat[i], tonumber(flat[i + 1]) })
  end
  return facts
end
