-- Figures that are kept as the fields of a hash. Adding to them is bookkeeping.
local sums = {}
-- Lua's numbers are exact only below this.
local MOST_EXACT = 2 ^ 53
-- While `sums.gather` runs, what is yet to be added, by the name of its hash.
local gathered

-- Two commands for all the fields cost less than a HINCRBY for each.
local function add_to_hash(hash, amounts, life_ms)
  local fields, changes, count = {}, {}, 0
  for field, amount in pairs(amounts) do
    if amount ~= 0 then
      fields[#fields + 1] = field
    end
  end
  local stored = fields[1] and redis.call("HMGET", hash, unpack(fields))
  for i = 1, #fields do
    local sum = (tonumber(stored[i]) or 0) + amounts[fields[i]]
    if sum < MOST_EXACT then
      changes[count + 1], changes[count + 2], count = fields[i], sum, count + 2
    end
  end
  if count > 0 and redis.call("HSET", hash, unpack(changes)) > 0 and life_ms then
    redis.call("PEXPIRE", hash, life_ms)
  end
end

-- With `life_ms`, the hash lasts that long after it last gained a field.
function sums.add(hash, amounts, life_ms)
  bookkeeping(add_to_hash, hash, amounts, life_ms)
end

-- The same for a hash that all chats add to. Inside `sums.gather`, it is written only at the end.
function sums.add_shared(hash, amounts, life_ms)
  if not gathered then
    return sums.add(hash, amounts, life_ms)
  end
  gathered[hash] = gathered[hash] or { amounts = {}, life_ms = life_ms }
  local so_far = gathered[hash].amounts
  for field, amount in pairs(amounts) do
    so_far[field] = (so_far[field] or 0) + amount
  end
end

function sums.gather(work)
  gathered = {}
  work()
  for hash, due in pairs(gathered) do
    sums.add(hash, due.amounts, due.life_ms)
  end
  gathered = nil
end
