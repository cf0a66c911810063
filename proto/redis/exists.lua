#!lua flags=no-writes
-- Says which fields a hash has. A reply with their values would take Redis's memory until it was read.
-- KEYS: the hash
-- ARGV: the fields
local found = {}
for i, field in ipairs(ARGV) do
  found[i] = redis.call('HEXISTS', KEYS[1], field)
end
return found
