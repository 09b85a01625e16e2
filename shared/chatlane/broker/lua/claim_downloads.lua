-- Leases chats that have files to fetch, several entries at once so that an album loads together.
--
-- args  as in lib/claim.lua, and batch
--- use claim

return claim("downloads", function(lane, first)
  if first then
    return { entries = read_entries(lane.stream, args.batch) }
  end
  advance(lane)
end)
