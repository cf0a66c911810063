#!lua flags=allow-oom
-- Notes that a worker is alive, by Redis's clock so that the workers' own need not agree.
-- KEYS: workers
-- ARGV: worker id, lease in ms (0 leaves it off the list)
-- Returns the id of each of the living, and when it lapses.
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
redis.call('ZADD', KEYS[1], now + ARGV[2], ARGV[1])
local living = redis.call('ZRANGE', KEYS[1], now + 1, '+inf', 'BYSCORE', 'WITHSCORES')
-- Last, because a key that has been emptied cannot be used while its slot moves.
redis.call('ZREMRANGEBYSCORE', KEYS[1], '-inf', now)
return living
