package redis

import (
	"cmp"
	"context"
	"slices"
	"strings"

	goredis "github.com/redis/go-redis/v9"

	"github.com/bootstore/bootstore/internal/errdefs"
	"github.com/bootstore/bootstore/storage/backend"
)

// refuseReplica refuses a replica. Until Sentinel has switched, clients may still reach
// a demoted master, whose data can lack writes or hold ones that the failover dropped.
const refuseReplica = `#!lua flags=no-writes
if not string.find(redis.call('INFO', 'replication'), 'role:master', 1, true) then
  return redis.error_reply('READONLY this Redis is a replica, not the master')
end`

// Reads are scripts because a full Redis refuses MULTI. Both take the versions
// as the first key and the space as the first argument, and return its version first.
var (
	// Then come chunks of arguments: an index into the keys, a count, and that many names.
	// The reply has a list of values for each chunk.
	getScript = goredis.NewScript(refuseReplica + `
local reply = {redis.call('HGET', KEYS[1], ARGV[1]) or '0'}
local i = 2
while i <= #ARGV do
  local last = i + 1 + tonumber(ARGV[i + 1])
  reply[#reply + 1] = redis.call('HMGET', KEYS[tonumber(ARGV[i])], unpack(ARGV, i + 2, last))
  i = last + 1
end
return reply`)

	// The reply goes on with the node's run_id, the next cursor, and the names and values.
	scanScript = goredis.NewScript(refuseReplica + `
local run = string.match(redis.call('INFO', 'server'), 'run_id:(%w+)') or ''
local page = redis.call('HSCAN', KEYS[2], ARGV[2], 'COUNT', ARGV[3])
return {redis.call('HGET', KEYS[1], ARGV[1]) or '0', run, page[1], page[2]}`)
)

// chunkSize is how many records a script gives to one command. A command
// for each record would be slow, and Lua cannot unpack 8,000 values.
const chunkSize = 1000

// scriptKeys collects the keys that a script uses.
type scriptKeys struct {
	space  string
	keys   []string
	tables []backend.Table // those of the last keys
}

// index returns a table's place among the keys, counted from 1 as in Lua.
func (s *scriptKeys) index(table backend.Table) int {
	i := slices.Index(s.tables, table)
	if i < 0 {
		i = len(s.tables)
		s.tables = append(s.tables, table)
		s.keys = append(s.keys, tableKey(s.space, table))
	}
	return len(s.keys) - len(s.tables) + i + 1
}

// runRead runs a read script, and returns its reply after the version.
func runRead(
	ctx context.Context, node *goredis.Client, script *goredis.Script, keys []string, args []any,
) ([]any, backend.Version, error) {
	reply, err := script.Run(ctx, node, keys, args...).Slice()
	if err != nil {
		return nil, 0, err
	}
	version, err := parseVersion(reply[0])
	return reply[1:], version, err
}

// maxCombinedKeys is the most keys of a Get that shares a request with others. A larger one would hold them up.
const maxCombinedKeys = 16

type spaceOnNode struct {
	space string
	node  *goredis.Client
}

// getReply holds the records that exist.
type getReply struct {
	values  map[backend.Key]string
	version backend.Version
}

// Get implements backend.Records.
func (b *Backend) Get(ctx context.Context, space string, keys []backend.Key) ([][]byte, backend.Version, error) {
	var reply getReply
	err := b.call(ctx, backend.PartitionOf(space), callTimeout, func(ctx context.Context, node *goredis.Client) (err error) {
		target := spaceOnNode{space: space, node: node}
		if len(keys) > maxCombinedKeys {
			reply, err = target.get(ctx, keys)
		} else {
			reply, err = b.gets.read(ctx, target, keys, target.get)
		}
		return err
	})
	if err != nil {
		return nil, 0, err
	}
	values := make([][]byte, len(keys))
	for i, k := range keys {
		if value, exists := reply.values[k]; exists {
			values[i] = []byte(value)
		}
	}
	return values, reply.version, nil
}

func (s spaceOnNode) get(ctx context.Context, keys []backend.Key) (getReply, error) {
	keysByTable := map[backend.Table][]backend.Key{}
	for _, k := range keys {
		keysByTable[k.Table] = append(keysByTable[k.Table], k)
	}
	used := scriptKeys{space: s.space, keys: []string{key(backend.PartitionOf(s.space), versionsKey)}}
	args := []any{s.space}
	var chunks [][]backend.Key
	for table, tableKeys := range keysByTable {
		for chunk := range slices.Chunk(tableKeys, chunkSize) {
			chunks = append(chunks, chunk)
			args = append(args, used.index(table), len(chunk))
			for _, k := range chunk {
				args = append(args, k.Name)
			}
		}
	}
	lists, version, err := runRead(ctx, s.node, getScript, used.keys, args)
	if err != nil {
		return getReply{}, err
	}
	reply := getReply{values: make(map[backend.Key]string, len(keys)), version: version}
	for i, chunk := range chunks {
		for j, value := range lists[i].([]any) {
			if text, exists := value.(string); exists {
				reply.values[chunk[j]] = text
			}
		}
	}
	return reply, nil
}

// Scan implements backend.Records. Each Redis process orders a hash in its own way,
// so Page.Next holds the node's run_id beside the cursor, and works on no other.
func (b *Backend) Scan(ctx context.Context, space string, table backend.Table, from string, limit int) (backend.Page, error) {
	const startAndEnd = "0"
	startedOn, cursor, isContinued := strings.Cut(from, "/")
	if !isContinued {
		cursor = startAndEnd
	}
	keys := []string{key(backend.PartitionOf(space), versionsKey), tableKey(space, table)}
	var reply []any
	var version backend.Version
	err := b.call(ctx, backend.PartitionOf(space), callTimeout, func(ctx context.Context, node *goredis.Client) (err error) {
		reply, version, err = runRead(ctx, node, scanScript, keys, []any{space, cursor, limit})
		return err
	})
	if err != nil {
		return backend.Page{}, err
	}
	runID := reply[0].(string)
	if isContinued && runID != startedOn {
		return backend.Page{}, errdefs.Unavailable.Errorf("Redis restarted or failed over during a scan: try again")
	}
	page := backend.Page{Version: version, Source: runID}
	if next := reply[1].(string); next != startAndEnd {
		page.Next = runID + "/" + next
	}
	for pair := range slices.Chunk(reply[2].([]any), 2) {
		name, value := pair[0].(string), pair[1].(string)
		page.Items = append(page.Items, backend.Item{Key: backend.Key{Table: table, Name: name}, Value: []byte(value)})
	}
	return page, nil
}

// Spaces implements backend.Records.
func (b *Backend) Spaces(ctx context.Context) ([]string, error) {
	var spaces [backend.Partitions][]string
	errs := b.callEach(ctx, func(ctx context.Context, partition int, node *goredis.Client) (err error) {
		spaces[partition], err = node.HKeys(ctx, key(partition, versionsKey)).Result()
		return err
	})
	return slices.Concat(spaces[:]...), cmp.Or(errs...)
}
