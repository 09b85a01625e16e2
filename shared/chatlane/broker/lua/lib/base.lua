-- What every script starts with. Key names are listed in keys.py.
local prefix, args = ARGV[1], cjson.decode(ARGV[2])

local clock = redis.call("TIME")
-- Milliseconds. The fraction keeps lanes that became ready together in order.
local instant = tonumber(clock[1]) * 1000 + tonumber(clock[2]) / 1000
local now = math.floor(instant)

local function key(...)
  return prefix .. table.concat({ ... }, ":")
end

local function answer(value)
  return cjson.encode(value)
end

-- cjson writes an empty list as {}, so empty tables are left out of answers.
local function unless_empty(items)
  return next(items) and items or nil
end

local function to_table(flat)
  local fields = {}
  for i = 1, #flat, 2 do
    fields[flat[i]] = flat[i + 1]
  end
  return fields
end

local function flatten(fields)
  local flat = {}
  for name, value in pairs(fields) do
    flat[#flat + 1] = name
    flat[#flat + 1] = value
  end
  return flat
end

local function read_hash(name)
  return to_table(redis.call("HGETALL", name))
end

local function write_hash(name, fields)
  if next(fields) then
    redis.call("HSET", name, unpack(flatten(fields)))
  end
end

-- A full Redis checks only a script's first write, and always allows a deletion.
-- Scripts that drain work call this first.
local function even_when_full()
  redis.call("DEL", key("nothing"))
end
