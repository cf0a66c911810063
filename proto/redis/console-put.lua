#!lua flags=allow-oom
-- Writes one field even on a full Redis, where moving a cursor is what lets memory be freed.
-- KEYS: a hash
-- ARGV: field, value
return redis.call('HSET', KEYS[1], ARGV[1], ARGV[2])
