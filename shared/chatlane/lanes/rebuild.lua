--- use lanes/lib
-- Takes what a user wrote or sent out of a list of quotations or of quoted files.
local function blank_quoted(items, user)
  local found = false
  for i, item in ipairs(items) do
    if item.sender == user then
      -- A file keeps its place, which is part of the names of the files after it.
      items[i], found = item.kind and { kind = item.kind, ref = "", quoted = true } or {}, true
    end
  end
  return found
end

-- An entry's JSON without what it quotes from `user`, or nil if it quotes nothing of theirs.
-- The entry is a message or, in the downloads lane, a list of files.
local function without_quotes_of(user, json)
  local readable, value = pcall(cjson.decode, json)
  if not (readable and type(value) == "table") then
    return nil
  end
  local quote = { value.quote }
  local found = false
  for _, items in ipairs({ value, quote, value.earlier or {}, value.attachments or {} }) do
    found = blank_quoted(items, user) or found
  end
  value.quote = quote[1]
  return found and cjson.encode(value) or nil
end

-- XDEL only hides an entry: its bytes stay in memory and in rewritten files while it has
-- neighbours. So the stream is written anew, with the same ids and without anything of `user`'s.
-- Gives whether somebody else's entry quoted them.
local function rebuild(stream, user)
  local entries, unquoted = redis.call("XRANGE", stream, "-", "+"), false
  redis.call("DEL", stream)
  for _, raw in ipairs(entries) do
    local fields = to_table(raw[2])
    if fields.user ~= user then
      local json = without_quotes_of(user, fields.json)
      fields.json, unquoted = json or fields.json, unquoted or json ~= nil
      redis.call("XADD", stream, raw[1], unpack(flatten(fields)))
    end
  end
  return unquoted
end
