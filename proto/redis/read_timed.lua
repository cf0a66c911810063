#!lua flags=no-writes
-- KEYS: a hash whose values hold times by this server's clock
-- Returns that clock's Unix seconds, and the hash.
return { redis.call('TIME')[1], redis.call('HGETALL', KEYS[1]) }
