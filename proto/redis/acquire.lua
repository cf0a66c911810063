#!lua flags=allow-oom
-- Takes a partition that is free, or whose lease this worker held before it lost its connection.
-- KEYS: lease, state
-- ARGV: new token, lease in ms, the worker's id (with which its tokens begin),
--       the number of commits at which the holder was seen to have stopped, or "",
--       the id of the master key that the worker seals under
-- Returns the number of the last commit, or -1.
-- A worker that is cut off from the format would otherwise miss a rotation, and write what nobody could open.
if string.find(redis.call('HGET', KEYS[2], 'barred') or '', ARGV[5], 1, true) then
  return -1
end
local holder = redis.call('GET', KEYS[1])
local commits = redis.call('HGET', KEYS[2], 'commit') or '0'
if holder and string.sub(holder, 1, #ARGV[3]) ~= ARGV[3] and commits ~= ARGV[4] then
  return -1
end
redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2])
redis.call('HSET', KEYS[2], 'owner', ARGV[1])
-- This counts as a commit, so that a second worker that saw the same holder stop does not take it too.
return redis.call('HINCRBY', KEYS[2], 'commit', 1)
