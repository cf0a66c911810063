#!lua flags=allow-oom
-- Takes a lock that is free, or keeps it.
-- KEYS: the lock
-- ARGV: the holder's token, how long to hold it in ms (0 gives it up)
-- Returns 1, or 0 if it is another's.
if (redis.call('GET', KEYS[1]) or ARGV[1]) ~= ARGV[1] then
  return 0
end
if ARGV[2] == '0' then
  redis.call('DEL', KEYS[1])
else
  redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2])
end
return 1
