#!lua flags=allow-oom
-- Writes fields of hashes, all or none, if other fields still hold what the caller read. It runs on a full Redis
-- too, where moving a cursor is what lets memory be freed, so callers bound what they add.
-- KEYS: hashes of one slot
-- ARGV: steps of four (verb, index in KEYS, field, value), with the checks first. An empty value is an absent field.
-- Returns 1, or 0 if a check failed.
for i = 1, #ARGV, 4 do
  local verb, key, field, value = ARGV[i], KEYS[tonumber(ARGV[i + 1])], ARGV[i + 2], ARGV[i + 3]
  if verb == 'exists' then
    if redis.call('HEXISTS', key, field) == 0 then
      return 0
    end
  elseif verb == 'equals' then
    if (redis.call('HGET', key, field) or '') ~= value then
      return 0
    end
  elseif value == '' then
    redis.call('HDEL', key, field)
  else
    redis.call('HSET', key, field, value)
  end
end
return 1
