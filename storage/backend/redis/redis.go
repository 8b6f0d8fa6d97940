// Package redis is the shared backend: standalone Redis, Sentinel or Cluster, 7.0 or later.
//
// The keys of a partition share a hash tag, so one script can commit to a space
// and append to its log. docs/storage.md lists the keys. The scripts only read,
// compare and apply: all that the records mean is in package storage.
package redis

import (
	"context"
	"errors"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/bootstore/bootstore/internal/errdefs"
	"github.com/bootstore/bootstore/storage/backend"
)

const (
	// callTimeout bounds a call, so that a hanging Redis is an error soon.
	callTimeout = 3 * time.Second
	// A call is repeated a few times, which covers a broken connection but no outage.
	maxAttempts = 4
	retryPause  = 20 * time.Millisecond
)

// tags holds each partition's hash tag. Tag i has a slot in the middle of the
// i-th sixteenth of a Redis Cluster, so partitions spread evenly. They are stored data.
var tags = [backend.Partitions]string{
	"giq", "mws", "kld", "arf", "dni", "eoi", "rvn", "acd", "gxm", "eow", "rvp", "acz", "gio", "fho", "ceb", "arx",
}

func key(partition int, name string) string { return "bootstore:{" + tags[partition] + "}:" + name }

// The keys of a partition. A space's name has no colon, so none of its own is among them.
const (
	versionsKey = "versions"
	logKey      = "log"
	headKey     = "head"
)

// writeLeaseKey is the key of a space that names the process with its write lease.
const writeLeaseKey = "turn"

func spaceKey(space, name string) string { return key(backend.PartitionOf(space), space+":"+name) }

func tableKey(space string, table backend.Table) string { return spaceKey(space, string(table)) }

// Backend is a backend.Backend in Redis.
type Backend struct {
	config  Config
	options *goredis.UniversalOptions
	// id tells this process's write leases from those of others.
	id      string
	masters [backend.Partitions]masterState

	// client is nil until Redis has answered.
	client atomic.Pointer[goredis.UniversalClient]
	// connecting is a lock that a call can stop waiting for. It guards the making of the client, and isClosed.
	connecting chan struct{}
	isClosed   bool

	gets  combiner[spaceOnNode, backend.Key, getReply]
	heads combiner[*goredis.Client, int, headReplies]

	mu sync.Mutex
	// waitQueues holds the queue of each master, by its address.
	waitQueues map[string]*waitQueue
}

// masterState is what was last seen of a partition's master.
type masterState struct {
	checked         atomic.Int64 // Unix nanoseconds
	waitsForReplica atomic.Bool
	waitsForDisk    atomic.Bool
}

// Shared implements backend.Backend.
func (*Backend) Shared() bool { return true }

// callMaster runs fn once on a partition's master.
func (b *Backend) callMaster(ctx context.Context, partition int, fn func(context.Context, *goredis.Client) error) error {
	client, err := b.connect(ctx)
	if err != nil {
		return err
	}
	cluster, isCluster := client.(*goredis.ClusterClient)
	if !isCluster {
		return fn(ctx, client.(*goredis.Client))
	}
	return callShard(ctx, cluster, partition, fn)
}

func isFinal(err error) bool {
	return err == nil || errors.Is(err, backend.ErrConflict) || errdefs.KindOf(err) != ""
}

// call runs fn on a partition's master, again after a failure that may pass.
// An error of fn that has a kind, or is a conflict, is final.
func (b *Backend) call(
	ctx context.Context, partition int, timeout time.Duration, fn func(context.Context, *goredis.Client) error,
) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	for attempt := 1; ; attempt++ {
		err := b.callMaster(ctx, partition, fn)
		if isFinal(err) {
			return err
		}
		if attempt == maxAttempts || ctx.Err() != nil {
			return errdefs.Unavailable.Errorf("cannot use Redis: %w", err)
		}
		time.Sleep(time.Duration(attempt-1) * retryPause)
	}
}

// callEach calls fn for all partitions at once, and returns the outcome of each.
func (b *Backend) callEach(ctx context.Context, fn func(ctx context.Context, partition int, node *goredis.Client) error) []error {
	errs := make([]error, backend.Partitions)
	var calls sync.WaitGroup
	for partition := range errs {
		calls.Go(func() {
			errs[partition] = b.call(ctx, partition, callTimeout, func(ctx context.Context, node *goredis.Client) error {
				return fn(ctx, partition, node)
			})
		})
	}
	calls.Wait()
	return errs
}

func parseVersion(reply any) (backend.Version, error) {
	text, _ := reply.(string)
	version, err := strconv.ParseUint(text, 10, 64)
	if err != nil {
		return 0, errdefs.Damaged.Errorf("a version in Redis is not a number")
	}
	return backend.Version(version), nil
}
