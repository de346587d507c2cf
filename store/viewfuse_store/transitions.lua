-- Every change to a record, each atomic and on Redis's clock. ARGV is the operation and its arguments in JSON.
-- A client may send a call again after a broken connection, so each is safe to repeat.
--
--   vf:record:ID            hash, each field in JSON (see record.py)
--   vf:users:ID             unfinished records that need ID
--   vf:children:ID          records that are cancelled and deleted with ID
--   vf:list:...             ids by order of arrival
--   vf:ready:QUEUE:OWNER    an owner's records that can start
--   vf:turns:QUEUE          owners with something ready, by whose turn it is
--   vf:leases               running records, by when their lease ends
--   vf:running:WORKER       what a worker is running
--   vf:garbage              folders that no record names, by when they may go
--   vf:expiry, vf:ended     records by when they expire; those that a retention covers, by when they ended
--   vf:webhooks             ended records, by when their next delivery is due
--   vf:depth, vf:active, vf:usage, vf:stats    counters

local MAX_LOST_ATTEMPTS = 3
local IDEMPOTENCY_SECONDS = 24 * 3600

local call = redis.call
local clock = call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)

local function key(id) return 'vf:record:' .. id end

local function get(id, field)
  local text = call('HGET', key(id), field)
  return text and cjson.decode(text) or nil
end

local function set(id, field, value) call('HSET', key(id), field, cjson.encode(value)) end

local function store(id, fields)
  for field, text in pairs(fields) do call('HSET', key(id), field, text) end
end

local function changed(id)
  call('HINCRBY', key(id), 'version', 1)
  call('PUBLISH', 'vf:changes', id)
end

local function is_open(id)
  local status = get(id, 'status')
  return status == 'queued' or status == 'running'
end

local function holds(id, token) return get(id, 'status') == 'running' and get(id, 'token') == token end

local function discard(folder)
  if folder and folder ~= '' then call('ZADD', 'vf:garbage', now, folder) end
end

local function charge(id, bytes)
  if bytes == 0 then return end -- Redis refuses Lua's -0
  call('HINCRBY', key(id), 'stored_bytes', bytes)
  call('HINCRBY', 'vf:usage', get(id, 'owner'), bytes)
end

-- Histogram buckets are powers of 4 milliseconds.
local function observe(name, ms)
  call('HINCRBY', 'vf:stats', name .. ':' .. math.ceil(math.log(math.max(ms, 1)) / math.log(4)), 1)
  call('HINCRBY', 'vf:stats', name .. ':sum', math.max(ms, 0))
end

local function keep_for(id, seconds)
  if not seconds then return end
  set(id, 'expires_ms', now + math.ceil(seconds * 1000))
  call('ZADD', 'vf:expiry', get(id, 'expires_ms'), id)
end

local function enqueue(id)
  local queue, owner = get(id, 'queue'), get(id, 'owner')
  call('ZADD', 'vf:ready:' .. queue .. ':' .. owner, get(id, 'sequence'), id)
  call('ZADD', 'vf:turns:' .. queue, 'NX', call('INCR', 'vf:sequence'), owner)
  call('HINCRBY', 'vf:depth', queue, 1)
end

local function dequeue(id)
  local queue, owner = get(id, 'queue'), get(id, 'owner')
  local ready = 'vf:ready:' .. queue .. ':' .. owner
  if call('ZREM', ready, id) == 1 then call('HINCRBY', 'vf:depth', queue, -1) end
  if call('EXISTS', ready) == 0 then call('ZREM', 'vf:turns:' .. queue, owner) end
end

-- The attempt's folder becomes garbage unless the record has just been given it.
local function end_attempt(id)
  if call('ZREM', 'vf:leases', id) == 0 then return end
  call('SREM', 'vf:running:' .. get(id, 'worker'), id)
  if get(id, 'folder') ~= get(id, 'token') then discard(get(id, 'token')) end
end

local function close(id, status)
  dequeue(id)
  end_attempt(id)
  set(id, 'status', status)
  set(id, 'finished_ms', now)
  call('HDEL', key(id), 'progress')
  call('HINCRBY', 'vf:active', get(id, 'owner'), -1)
  if get(id, 'action') then
    discard(get(id, 'inbox'))
    charge(id, -get(id, 'inbox_bytes'))
    local failure = get(id, 'error')
    local outcome = table.concat({ 'ended', get(id, 'action'), status, failure and failure.code or '' }, ':')
    call('HINCRBY', 'vf:stats', outcome, 1)
  end
  for _, need in ipairs(get(id, 'needs')) do call('SREM', 'vf:users:' .. need, id) end
  for _, user in ipairs(call('SMEMBERS', 'vf:users:' .. id)) do
    if call('HINCRBY', key(user), 'pending', -1) == 0 then enqueue(user) end
    changed(user)
  end
  keep_for(id, get(id, 'expires_in'))
  if not get(id, 'parent') and not (get(id, 'kind') == 'job' and get(id, 'name')) then
    call('ZADD', 'vf:ended', now, id)
  end
  if call('HEXISTS', key(id), 'webhook') == 1 then call('ZADD', 'vf:webhooks', now, id) end
  changed(id)
  call('PUBLISH', 'vf:endings', id)
end

local function requeue(id, lost)
  end_attempt(id)
  if lost then call('HINCRBY', 'vf:stats', 'lost:' .. get(id, 'queue'), 1) end
  if lost and call('HINCRBY', key(id), 'lost', 1) >= MAX_LOST_ATTEMPTS then
    set(id, 'error', {
      code = 'runner_lost',
      detail = 'The process running this died ' .. MAX_LOST_ATTEMPTS .. ' times. The usual cause is too '
        .. 'little memory: use less data, a lighter method or a larger worker.',
    })
    return close(id, 'failed')
  end
  set(id, 'status', 'queued')
  call('HDEL', key(id), 'progress')
  enqueue(id)
  changed(id)
end

local function add(record)
  local id = cjson.decode(record.fields.id)
  store(id, record.fields)
  set(id, 'lists', record.lists)
  set(id, 'created_ms', now)
  set(id, 'sequence', call('INCR', 'vf:sequence'))
  for _, list in ipairs(record.lists) do call('ZADD', list, get(id, 'sequence'), id) end
  if get(id, 'parent') then call('SADD', 'vf:children:' .. get(id, 'parent'), id) end
  if get(id, 'inbox') then call('ZREM', 'vf:garbage', get(id, 'inbox')) end
  charge(id, get(id, 'inbox_bytes'))
  call('HINCRBY', 'vf:active', get(id, 'owner'), 1)
  for _, need in ipairs(get(id, 'needs')) do
    if call('SADD', 'vf:users:' .. need, id) == 1 and is_open(need) then call('HINCRBY', key(id), 'pending', 1) end
  end
  if not get(id, 'action') then
    set(id, 'folder', get(id, 'inbox'))
    close(id, 'succeeded')
  elseif get(id, 'pending') == 0 then
    enqueue(id)
  end
end

-- The record, then its children and theirs.
local function family(id, members)
  table.insert(members, id)
  for _, child in ipairs(call('SMEMBERS', 'vf:children:' .. id)) do family(child, members) end
  return members
end

local function remove(id)
  discard(get(id, 'folder'))
  charge(id, -get(id, 'stored_bytes'))
  for _, list in ipairs(get(id, 'lists')) do call('ZREM', list, id) end
  for _, index in ipairs({ 'vf:expiry', 'vf:ended', 'vf:webhooks' }) do call('ZREM', index, id) end
  if get(id, 'parent') then call('SREM', 'vf:children:' .. get(id, 'parent'), id) end
  call('DEL', key(id), 'vf:users:' .. id, 'vf:children:' .. id)
end

-- In the order of turns. With `last` 0 only the first, with -1 all.
local function ready(queue, last)
  local ids = {}
  for _, owner in ipairs(call('ZRANGE', 'vf:turns:' .. queue, 0, last)) do
    for _, id in ipairs(call('ZRANGE', 'vf:ready:' .. queue .. ':' .. owner, 0, last)) do table.insert(ids, id) end
  end
  return ids
end

-- A worker without torch passes over the records that need it.
local function next_ready(queue, torch)
  local first = ready(queue, 0)[1]
  if torch or not first or not get(first, 'needs_torch') then return first end
  for _, id in ipairs(ready(queue, -1)) do
    if not get(id, 'needs_torch') then return id end
  end
end

local op = {}

-- Adds all of the records or none. The last, `a.id`, is the one that the caller asked for.
function op.submit(a)
  if call('EXISTS', key(a.id)) == 1 then return { 'ok', a.id } end
  if a.idempotency then
    local earlier = call('HMGET', a.idempotency, 'id', 'fingerprint')
    if earlier[1] and call('EXISTS', key(earlier[1])) == 1 then
      return { earlier[2] == a.fingerprint and 'ok' or 'idempotency_conflict', earlier[1] }
    end
  end
  for _, need in ipairs(a.outside_needs) do
    if call('EXISTS', key(need)) == 0 then return { 'not_found', need } end
  end
  if a.inbox and not call('ZSCORE', 'vf:garbage', a.inbox) then return { 'upload_stalled', a.id } end
  if a.max_queued and (call('HGET', 'vf:active', a.owner) or 0) + #a.records > a.max_queued then
    return { 'too_many_queued', a.id }
  end
  if a.max_stored and (call('HGET', 'vf:usage', a.owner) or 0) + a.inbox_bytes > a.max_stored then
    return { 'storage_quota', a.id }
  end
  for _, record in ipairs(a.records) do add(record) end
  if a.idempotency then
    call('HSET', a.idempotency, 'id', a.id, 'fingerprint', a.fingerprint)
    call('EXPIRE', a.idempotency, IDEMPOTENCY_SECONDS)
  end
  return { 'ok', a.id }
end

-- Gives the record, and how many the worker is now running.
function op.claim(a)
  local running = 'vf:running:' .. a.worker
  for _, id in ipairs(call('SMEMBERS', running)) do
    if holds(id, a.token) then return { call('HGETALL', key(id)), call('SCARD', running) } end
  end
  local id = next_ready(a.queue, a.torch)
  if not id then return false end
  call('ZADD', 'vf:turns:' .. a.queue, call('INCR', 'vf:sequence'), get(id, 'owner'))
  dequeue(id)
  set(id, 'status', 'running')
  set(id, 'token', a.token)
  set(id, 'worker', a.worker)
  set(id, 'started_ms', now)
  if call('HINCRBY', key(id), 'attempts', 1) == 1 then
    observe('wait:' .. a.queue, now - get(id, 'created_ms'))
  end
  call('ZADD', 'vf:leases', now + a.lease_ms, id)
  call('SADD', running, id)
  changed(id)
  return { call('HGETALL', key(id)), call('SCARD', running) }
end

-- Gives how many records the worker is running, or 0 if this attempt no longer holds its record.
function op.renew(a)
  if not holds(a.id, a.token) then return 0 end
  call('ZADD', 'vf:leases', now + a.lease_ms, a.id)
  if a.progress then
    store(a.id, { progress = a.progress })
    changed(a.id)
  end
  return call('SCARD', 'vf:running:' .. get(a.id, 'worker'))
end

-- The fenced commit: only the attempt that holds the record can end it.
function op.finish(a)
  if not holds(a.id, a.token) then
    if get(a.id, 'folder') == a.token then return 1 end
    discard(a.token)
    return 0
  end
  store(a.id, a.fields)
  if a.status == 'succeeded' then
    set(a.id, 'folder', a.token)
    charge(a.id, a.stored_bytes)
  end
  observe('run:' .. get(a.id, 'queue'), now - get(a.id, 'started_ms'))
  close(a.id, a.status)
  return 1
end

function op.release(a)
  if holds(a.id, a.token) then
    requeue(a.id, a.lost)
  elseif get(a.id, 'folder') ~= a.token then
    discard(a.token)
  end
end

function op.expire_leases()
  local ids = call('ZRANGE', 'vf:leases', '-inf', now, 'BYSCORE')
  for _, id in ipairs(ids) do requeue(id, true) end
  return ids
end

function op.rescue(a)
  for _, id in ipairs(ready(a.queue, -1)) do
    if a.queue == 'gpu' and get(id, 'spec').device ~= 'cuda' then
      dequeue(id)
      set(id, 'queue', 'cpu')
      enqueue(id)
    elseif get(id, 'needs_torch') then
      set(id, 'error', a.error)
      close(id, 'failed')
    end
  end
end

function op.cancel(a)
  if not is_open(a.id) then return end
  for _, id in ipairs(family(a.id, {})) do
    if is_open(id) then close(id, 'cancelled') end
  end
end

-- Gives the id of an unfinished record that stands in the way, if one does. Internal tasks never do.
function op.delete(a)
  if call('EXISTS', key(a.id)) == 0 then return false end
  local members, inside, tasks = family(a.id, {}), {}, {}
  for _, id in ipairs(members) do inside[id] = true end
  for _, id in ipairs(members) do
    for _, user in ipairs(call('SMEMBERS', 'vf:users:' .. id)) do
      if get(user, 'kind') == 'task' then
        table.insert(tasks, user)
      elseif not inside[user] then
        return user
      end
    end
  end
  for _, ids in ipairs({ tasks, members }) do
    for _, id in ipairs(ids) do
      if is_open(id) then close(id, 'cancelled') end
    end
  end
  for _, id in ipairs(members) do remove(id) end
  return false
end

-- Marks a folder as garbage from `ms` on. With `again`, only if no sweep has taken it yet.
function op.reserve(a)
  if a.again and not call('ZSCORE', 'vf:garbage', a.folder) then return end
  call('ZADD', 'vf:garbage', now + a.ms, a.folder)
end

-- Takes the entries of an index that are `age_ms` old, and hides them from other callers for `hold_ms`.
function op.take_due(a)
  local entries = call('ZRANGE', a.index, '-inf', now - a.age_ms, 'BYSCORE', 'LIMIT', 0, a.limit)
  for _, entry in ipairs(entries) do call('ZADD', a.index, now - a.age_ms + a.hold_ms, entry) end
  return entries
end

function op.note_delivery(a)
  if call('EXISTS', key(a.id)) == 0 then return end
  store(a.id, { delivery = a.delivery })
  if a.retry_ms then
    call('ZADD', 'vf:webhooks', now + a.retry_ms, a.id)
  else
    call('ZREM', 'vf:webhooks', a.id)
  end
end

return op[ARGV[1]](cjson.decode(ARGV[2]))
