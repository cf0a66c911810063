#!lua flags=allow-oom
-- Removes a log's oldest entries while they are too old or the log too large, a bounded amount at a time.
-- KEYS: log, state
-- ARGV: highest time and highest sequence that may go, oldest time to keep, bytes to keep
-- Returns the log's bytes, and 1 if there is more to remove.
local last_ms, last_sequence = tonumber(ARGV[1]), tonumber(ARGV[2])
local oldest_ms, keep_bytes = tonumber(ARGV[3]), tonumber(ARGV[4])
local state = redis.call('HMGET', KEYS[2], 'log_bytes', 'log_limit', 'superseded')
local bytes = tonumber(state[1] or 0)
-- The archive holds the log back, so it must know how little room there is. 2^52 is no limit.
if keep_bytes >= 2 ^ 52 then
  redis.call('HDEL', KEYS[2], 'log_limit')
elseif state[2] ~= ARGV[4] then
  redis.call('HSET', KEYS[2], 'log_limit', ARGV[4])
end
-- What the archive has superseded counts as too old.
local superseded_ms = tonumber(string.match(state[3] or '', '^(%d+)%-') or 0)
local last_old = string.format('%d', math.max(oldest_ms, superseded_ms))
local budget, start, trimmed = 8 * 1024 * 1024, '-', nil
while budget > 0 do
  -- Within the size, only what is too old need be read.
  local entry = redis.call('XRANGE', KEYS[1], start, bytes > keep_bytes and '+' or last_old, 'COUNT', 1)[1]
  if not entry then
    break
  end
  local time_ms, sequence = string.match(entry[1], '(%d+)%-(%d+)')
  if tonumber(time_ms) > last_ms or tonumber(sequence) > last_sequence then
    break
  end
  local size = #entry[2][2]
  bytes, budget = bytes - size, budget - size - 4096
  trimmed, start = entry[1], '(' .. entry[1]
end
if trimmed then
  redis.call('XTRIM', KEYS[1], 'MINID', trimmed)
  redis.call('XDEL', KEYS[1], trimmed)
  redis.call('HSET', KEYS[2], 'log_bytes', string.format('%d', bytes), 'trimmed', trimmed)
end
return { bytes, budget <= 0 and 1 or 0 }
