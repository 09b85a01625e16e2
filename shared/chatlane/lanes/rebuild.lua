--- use lanes/lib
-- XDEL only hides an entry: its bytes stay in memory and in rewritten files while it has
-- neighbours. So the stream is written anew, with the same ids and without `user`'s entries.
local function rebuild(stream, user)
  local entries = redis.call("XRANGE", stream, "-", "+")
  redis.call("DEL", stream)
  for _, raw in ipairs(entries) do
    if not user or to_table(raw[2]).user ~= user then
      redis.call("XADD", stream, raw[1], unpack(raw[2]))
    end
  end
end
