#!lua flags=allow-oom
-- Removes fields. It writes even if they are gone already, so that a WAIT after it covers whoever removed them.
-- KEYS: a hash
-- ARGV: the fields
redis.call('HSET', KEYS[1], ARGV[1], '')
return redis.call('HDEL', KEYS[1], unpack(ARGV))
