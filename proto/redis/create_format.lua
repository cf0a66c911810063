#!lua
-- Records the format unless one is there.
-- KEYS: format
-- ARGV: version, partitions, sealed Format
if redis.call('EXISTS', KEYS[1]) == 0 then
  redis.call('HSET', KEYS[1], 'version', ARGV[1], 'partitions', ARGV[2], 'sealed', ARGV[3])
end
return 0
