-- Figures that are kept as the fields of a hash. Adding to them is bookkeeping.
local sums = {}
-- While `sums.gather` runs, what is yet to be added, by the name of its hash.
local gathered

-- With `life_ms`, the hash lasts that long after it last gained a field.
function sums.add(hash, amounts, life_ms)
  local has_new = false
  for field, amount in pairs(amounts) do
    if amount ~= 0 and bookkeeping(redis.call, "HINCRBY", hash, field, amount) == amount then
      has_new = true
    end
  end
  if has_new and life_ms then
    redis.call("PEXPIRE", hash, life_ms)
  end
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
