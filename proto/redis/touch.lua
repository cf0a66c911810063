#!lua flags=allow-oom
-- A write that changes nothing. WAIT covers only a connection's own writes, and so after this, all that it has read.
-- KEYS: state
return redis.call('HINCRBY', KEYS[1], 'commit', 0)
