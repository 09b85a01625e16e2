-- Asks to make one call under some rate limits.
--- use lanes/rates
local granted, wait_ms = take_slots(args.rates, args.longest_queue_ms)
return answer({ granted = granted, wait_ms = wait_ms })
