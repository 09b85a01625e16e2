-- Reads a user's standing, given the `role` for which their adapter vouches. A new user's role is
-- stored only if the call `admits` them, so that somebody who merely looks leaves nothing behind.
--
-- `Standing` in hosting.py.
--- use features/access/lib
--- use features/transcripts/lib
even_when_full() -- Users must get in to read their replies, and to send /new.
access.set_policy(args.policy)
if args.admits or access.is_vouched_for(args.user) then
  access.vouch(args.user, args.role, args.keep_ms)
end
local known = access.role_of(args.user)
return answer({
  role = known or (not access.is_blocked(args.user) and args.role) or nil,
  is_known = known ~= nil,
  position = transcripts.last(args.user),
})
