-- Reads a user's standing, given the `role` for which their adapter vouches. That role is stored
-- only with `keep_ms`, so that somebody who merely looks leaves nothing behind.
--
-- The user's `role`, and the `position` of their transcript's last line.
--- use features/access/lib
--- use features/transcripts/lib
even_when_full() -- Users must get in to read their replies, and to send /new.
access.set_policy(args.policy)
if args.keep_ms or not args.role then
  access.vouch(args.user, args.role, args.keep_ms)
end
local role = access.role_of(args.user) or (not access.is_blocked(args.user) and args.role) or nil
return answer({ role = role, position = transcripts.last(args.user) or "0" })
