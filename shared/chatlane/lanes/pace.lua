-- Asks to make one call under some rate limits.
--- use lanes/rates

-- Buckets are stale within moments, so they stay out of the append-only file, and no send waits for
-- an fsync of its slot. A hosted Redis may refuse this, which costs only that wait.
pcall(redis.set_repl, redis.REPL_NONE)
local granted, wait_ms = take_slots(args.rates, args.longest_queue_ms)
return answer({ granted = granted, wait_ms = wait_ms })
