#!lua flags=allow-oom
-- Replaces client records, all or none, if each is still as the caller read it.
-- It runs on a full Redis too, so that revoking always works.
-- KEYS: clients, changes, audit
-- ARGV: an encoded Change; a field and a sealed AuditBatch, or "" twice;
--       then (name, old sealed value, new sealed value)...; "" stands for no record.
-- Returns 0, or the place (from 1) of the first record that had changed.
for i = 4, #ARGV, 3 do
  if (redis.call('HGET', KEYS[1], ARGV[i]) or '') ~= ARGV[i + 1] then
    return (i - 1) / 3
  end
end
for i = 4, #ARGV, 3 do
  if ARGV[i + 2] ~= '' then
    redis.call('HSET', KEYS[1], ARGV[i], ARGV[i + 2])
  end
end
-- Last, and only those that exist, because a key that has been emptied cannot be used while its slot moves.
for i = 4, #ARGV, 3 do
  if ARGV[i + 2] == '' and ARGV[i + 1] ~= '' then
    redis.call('HDEL', KEYS[1], ARGV[i])
  end
end
if ARGV[2] ~= '' then
  redis.call('HSET', KEYS[3], ARGV[2], ARGV[3])
end
redis.call('XADD', KEYS[2], '*', 'v', ARGV[1])
return 0
