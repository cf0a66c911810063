#!lua flags=allow-oom
-- Applies one partition's writes atomically, and renews its lease.
-- It runs on a full Redis too: the worker stops taking data earlier, and the rest frees memory.
-- KEYS: lease, state, then every other key written
-- ARGV: token, number of the last commit, lease in ms (0 gives it up),
--       then for each write: command, index into KEYS, argument count, arguments...
-- Returns 1, or 0 if the lease is another's or Redis is not where the worker left it.
-- A lease that lapsed with no one taking it over is as good as before, so `owner` is what is checked.
local state = redis.call('HMGET', KEYS[2], 'owner', 'commit')
if state[1] ~= ARGV[1] or (state[2] or '0') ~= ARGV[2] then
  return 0
end
local i = 4
while i <= #ARGV do
  local count = tonumber(ARGV[i + 2])
  redis.call(ARGV[i], KEYS[tonumber(ARGV[i + 1])], unpack(ARGV, i + 3, i + 2 + count))
  i = i + 3 + count
end
redis.call('HINCRBY', KEYS[2], 'commit', 1)
if ARGV[3] == '0' then
  redis.call('DEL', KEYS[1])
else
  redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[3])
end
return 1
