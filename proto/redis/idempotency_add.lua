#!lua
-- Records an idempotency key unless it is there. It removes a few old keys too, so none need be searched for.
-- KEYS: the hash of records; the sorted set of its fields, scored by when each was added
-- ARGV: field, value, the most keys, how long a key is kept in ms, the least time for which it is kept in ms
-- Returns 'added', 'exists', or 'full' if there is no room and every key is too young to be removed.
local field, most, keep_ms, least_ms = ARGV[1], tonumber(ARGV[3]), tonumber(ARGV[4]), tonumber(ARGV[5])
if redis.call('HEXISTS', KEYS[1], field) == 1 then
  return 'exists'
end
local time = redis.call('TIME')
local now_ms = time[1] * 1000 + math.floor(time[2] / 1000)

local count, outcome, removals = redis.call('ZCARD', KEYS[2]), 'added', {}
local oldest = redis.call('ZRANGE', KEYS[2], 0, 15, 'WITHSCORES')
for i = 1, #oldest, 2 do
  local age_ms = now_ms - tonumber(oldest[i + 1])
  if age_ms < keep_ms then
    if count - #removals < most then
      break
    elseif age_ms < least_ms then
      outcome = 'full'
      break
    end
  end
  removals[#removals + 1] = oldest[i]
end

if outcome == 'added' then
  redis.call('HSET', KEYS[1], field, ARGV[2])
  redis.call('ZADD', KEYS[2], now_ms, field)
  -- The keys of a token that has stopped publishing go too.
  redis.call('PEXPIRE', KEYS[1], keep_ms)
  redis.call('PEXPIRE', KEYS[2], keep_ms)
end
-- Last, because a key that has been emptied cannot be used while its slot moves.
if #removals > 0 then
  redis.call('HDEL', KEYS[1], unpack(removals))
  redis.call('ZREM', KEYS[2], unpack(removals))
end
return outcome
