#!lua flags=allow-oom
-- Renews one process's lease among the followers, and gives it its share of the partitions.
-- KEYS: leases. A partition's field names its process, and `member:ID` is "LAPSES_AT_MS REPORT".
-- ARGV: the process's id, its lease in ms (0 to leave), its report, the number of partitions,
--       then the partitions that it is still following
-- Returns the field `change`, then the partitions that it should follow.

-- A lease outlasts no restart, so a disk or a replica has no use for it.
redis.set_repl(redis.REPL_NONE)
local leases, id, lease_ms, partitions = KEYS[1], ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[4])
if lease_ms == 0 then
  redis.call('HDEL', leases, 'member:' .. id)
  return { '' }
end
local time = redis.call('TIME')
local now_ms = time[1] * 1000 + math.floor(time[2] / 1000)
redis.call('HSET', leases, 'member:' .. id, string.format('%d %s', now_ms + lease_ms, ARGV[3]))

local stored, alive, members, rank = {}, {}, 0, 0
local flat = redis.call('HGETALL', leases)
for i = 1, #flat, 2 do
  stored[flat[i]] = flat[i + 1]
  local member = string.match(flat[i], '^member:(.+)')
  local left_ms = member and tonumber(string.match(flat[i + 1], '^%d+') or 0) - now_ms
  -- One that lapses too far ahead is from before the clock was set back.
  if member and (left_ms <= 0 or left_ms > 2 * lease_ms) then
    redis.call('HDEL', leases, flat[i])
  elseif member then
    alive[member], members, rank = true, members + 1, rank + (member < id and 1 or 0)
  end
end

local share = math.floor(partitions / members) + (rank < partitions % members and 1 or 0)
local following, granted = {}, {}
for i = 5, #ARGV do
  following[ARGV[i]] = true
end
for partition = 0, partitions - 1 do
  local field = tostring(partition)
  if stored[field] == id and #granted < share then
    granted[#granted + 1] = partition
  elseif stored[field] == id and not following[field] then
    -- It passes on only once this process has stopped there, and saved its cursors.
    redis.call('HDEL', leases, field)
  end
end
for partition = 0, partitions - 1 do
  local field = tostring(partition)
  if #granted < share and not alive[stored[field] or ''] then
    redis.call('HSET', leases, field, id)
    granted[#granted + 1] = partition
  end
end
table.sort(granted)
return { stored['change'] or '', unpack(granted) }
