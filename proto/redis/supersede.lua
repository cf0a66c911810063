#!lua flags=allow-oom
-- Moves the position up to which the archive stands in for a log. It never goes back.
-- KEYS: state
-- ARGV: the time and the sequence of an entry
local time_ms, sequence = string.match(redis.call('HGET', KEYS[1], 'superseded') or '', '^(%d+)%-(%d+)$')
local ahead_ms = tonumber(ARGV[1]) - tonumber(time_ms or 0)
if ahead_ms > 0 or (ahead_ms == 0 and tonumber(ARGV[2]) > tonumber(sequence or 0)) then
  redis.call('HSET', KEYS[1], 'superseded', ARGV[1] .. '-' .. ARGV[2])
end
