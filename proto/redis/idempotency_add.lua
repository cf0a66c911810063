#!lua
-- Records an idempotency key unless it is there. It removes a few old keys first, so none need be searched for.
-- KEYS: the hash of records; the sorted set of its fields, scored by when each was added
-- ARGV: field, value, the most keys, how long a key is kept in ms, the least time for which it is kept in ms
-- Returns 'added', 'exists', or 'full' if there is no room and every key is too young to be removed.
local field, most, keep_ms, least_ms = ARGV[1], tonumber(ARGV[3]), tonumber(ARGV[4]), tonumber(ARGV[5])
if redis.call('HEXISTS', KEYS[1], field) == 1 then
  return 'exists'
end
local time = redis.call('TIME')
local now_ms = time[1] * 1000 + math.floor(time[2] / 1000)

local oldest = redis.call('ZRANGE', KEYS[2], 0, 15, 'WITHSCORES')
for i = 1, #oldest, 2 do
  local age_ms = now_ms - tonumber(oldest[i + 1])
  if age_ms < keep_ms then
    if redis.call('ZCARD', KEYS[2]) < most then
      break
    elseif age_ms < least_ms then
      return 'full'
    end
  end
  redis.call('HDEL', KEYS[1], oldest[i])
  redis.call('ZREM', KEYS[2], oldest[i])
end

redis.call('HSET', KEYS[1], field, ARGV[2])
redis.call('ZADD', KEYS[2], now_ms, field)
-- The keys of a token that has stopped publishing go too.
redis.call('PEXPIRE', KEYS[1], keep_ms)
redis.call('PEXPIRE', KEYS[2], keep_ms)
return 'added'
