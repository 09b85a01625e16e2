-- Takes a slot in each of a call's rate buckets, or in none. Gives whether it did, and the
-- milliseconds to wait before calling or before asking again. Only a shared bucket hands out slots
-- ahead of time, so that one chat's backlog cannot book up everybody's.
--
-- A bucket holds the time at which it would be empty again.
local function take_slots(rates, longest_queue_ms)
  local empty_at, own_wait, shared_wait = {}, 0, 0
  for i, rate in ipairs(rates) do
    empty_at[i] = math.max(tonumber(redis.call("GET", key("pace", rate.bucket)) or 0), instant)
    local wait = empty_at[i] - (rate.burst - 1) * rate.interval * 1000 - instant
    if rate.shared then
      shared_wait = math.max(shared_wait, wait)
    else
      own_wait = math.max(own_wait, wait)
    end
  end
  if own_wait > 0 or shared_wait > longest_queue_ms then
    return false, math.ceil(math.max(own_wait, shared_wait))
  end

  even_when_full()
  for i, rate in ipairs(rates) do
    local from = rate.shared and empty_at[i] or math.max(empty_at[i], instant + shared_wait)
    local empty = from + rate.interval * 1000
    redis.call("SET", key("pace", rate.bucket), empty, "PX", math.ceil(empty - instant) + 1)
  end
  return true, math.ceil(shared_wait)
end
