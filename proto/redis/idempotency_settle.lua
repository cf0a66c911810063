#!lua flags=allow-oom
-- Replaces or removes an idempotency key's record, if it is still the one that the caller read.
-- KEYS: as for idempotency_add.lua
-- ARGV: field, the value that was read, the new value or nothing to remove the key
-- Returns 1, or 0 if the record has changed.
if redis.call('HGET', KEYS[1], ARGV[1]) ~= ARGV[2] then
  return 0
end
if ARGV[3] == '' then
  redis.call('HDEL', KEYS[1], ARGV[1])
  redis.call('ZREM', KEYS[2], ARGV[1])
else
  redis.call('HSET', KEYS[1], ARGV[1], ARGV[3])
end
return 1
