#!lua
-- Gives a name one of a group's seats, if the group is still as the caller read it. A name never takes a second one.
-- A full Redis refuses it.
-- KEYS: groups, seats
-- ARGV: the group's name, its sealed Group, its id in hexadecimal, its max_clients, the client's name
-- Returns 0 if the name has a seat, 1 if the group is full, or 2 if the group has changed.
if redis.call('HGET', KEYS[1], ARGV[1]) ~= ARGV[2] then
  return 2
end
-- This writes even if nothing changes, so that a WAIT after it covers whoever took the seats.
local taken = redis.call('HINCRBY', KEYS[2], ARGV[3], 0)
local seat = ARGV[3] .. '/' .. ARGV[5]
if redis.call('HEXISTS', KEYS[2], seat) == 1 then
  return 0
end
if taken >= tonumber(ARGV[4]) then
  return 1
end
redis.call('HSET', KEYS[2], seat, 1, ARGV[3], string.format('%d', taken + 1))
return 0
