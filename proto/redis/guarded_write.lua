#!lua flags=allow-oom
-- Writes fields of hashes, all or none, if other fields still hold what the caller read. It runs on a full Redis
-- too, where moving a cursor is what lets memory be freed, so callers bound what they add.
-- KEYS: hashes of one slot
-- ARGV: steps of four (verb, index in KEYS, field, value), with the checks first. An empty value is an absent field.
-- Returns 1, or 0 if a check failed.
local erasures = {}
for _, key in ipairs(KEYS) do
  erasures[key] = {}
end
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
    erasures[key][field] = true
  else
    erasures[key][field] = nil
    redis.call('HSET', key, field, value)
  end
end
-- Last, and only while the hash has fields, because a key that has been emptied cannot be used while its slot moves.
for key, fields in pairs(erasures) do
  local left = next(fields) and redis.call('HLEN', key)
  for field in pairs(fields) do
    if left > 0 then
      left = left - redis.call('HDEL', key, field)
    end
  end
end
return 1
