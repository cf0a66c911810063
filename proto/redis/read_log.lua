#!lua flags=no-writes
-- Reads a range of a log, and stops at the entry that reaches a size. XRANGE alone can limit only the count, and
-- a reply takes Redis's memory until it has been sent.
-- KEYS: log
-- ARGV: XRANGE or XREVRANGE, its first and last id, most entries, bytes
local command, first, last = ARGV[1], ARGV[2], ARGV[3]
local most, room = tonumber(ARGV[4]), tonumber(ARGV[5])
local found, count = {}, 1
while true do
  local entries, size = redis.call(command, KEYS[1], first, last, 'COUNT', count), 0
  for _, entry in ipairs(entries) do
    size = #entry[2][2]
    found[#found + 1], room, first = entry, room - size, '(' .. entry[1]
    if room <= 0 or #found == most then
      return found
    end
  end
  if #entries < count then
    return found
  end
  count = math.min(16, math.ceil(room / (size + 1)))
end
