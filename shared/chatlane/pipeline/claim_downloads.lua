-- Leases chats that have files to fetch, several entries at once so that an album loads together.
--- use lanes/claim

return claim("downloads", function(lane, first)
  if first then
    return { entries = read_entries(lane.stream, args.batch) }
  end
  advance(lane)
end)
