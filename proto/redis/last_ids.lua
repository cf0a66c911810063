#!lua flags=no-writes
-- The last id that each stream has used, which it keeps even when that entry is gone.
-- KEYS: streams of one partition
local ids = {}
for i, key in ipairs(KEYS) do
  ids[i] = '0-0'
  local info = redis.call('EXISTS', key) == 1 and redis.call('XINFO', 'STREAM', key) or {}
  for field = 1, #info, 2 do
    if info[field] == 'last-generated-id' then
      ids[i] = info[field + 1]
    end
  end
end
return ids
