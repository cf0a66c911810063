#!lua flags=allow-oom
-- Replaces each value that is still the one that the caller read. A sealed value's header tells it from every other.
-- KEYS: a hash
-- ARGV: (field, old header, new value)...
for i = 1, #ARGV, 3 do
  local present = redis.call('HGET', KEYS[1], ARGV[i])
  if present and string.sub(present, 1, #ARGV[i + 1]) == ARGV[i + 1] then
    redis.call('HSET', KEYS[1], ARGV[i], ARGV[i + 2])
  end
end
return 0
