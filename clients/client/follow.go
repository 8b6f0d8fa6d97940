package client

import (
	"context"
	"iter"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
)

// Update is one step of Follow.
type Update struct {
	// Resync is set when changes before this update may be unknown: at a start
	// without a cursor, and when the cursor has expired. List what you need now;
	// every later change will follow.
	Resync bool
	// Connected is set on the first update of each connection. The server may
	// have restarted with other settings, such as another boot URL.
	Connected bool
	// Events were committed together.
	Events []*bootstorev1.Event
	// Cursor is where to resume after this update.
	Cursor string
}

// Follow yields the changes of a cluster, or of all if cluster is "", after cursor.
// It resumes through any outage, and ends only with ctx or with an error that
// would recur, such as a revoked token. When its token expires, it goes on with
// the one that Config.TokenFile holds by then.
func (c *Client) Follow(ctx context.Context, cluster, cursor string) iter.Seq2[Update, error] {
	return func(yield func(Update, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		cursor := cursor // The sequence may be ranged over again, from the same start.
		failures := 0
		wasAdmitted := false

		// watch yields the updates of one connection. It returns nil if the caller wants no more.
		watch := func() error {
			stream, err := c.Watch(ctx, &bootstorev1.WatchRequest{Cluster: cluster, Cursor: cursor})
			if err != nil {
				return err
			}
			for first := true; ; first = false {
				reply, err := stream.Recv()
				if err != nil {
					return err
				}
				update := Update{Resync: cursor == "", Connected: first, Events: reply.GetEvents(), Cursor: reply.GetCursor()}
				if !yield(update, nil) {
					return nil
				}
				cursor = reply.GetCursor()
				failures = 0
				wasAdmitted = true
			}
		}

		for {
			wasAdmitted = false
			err := watch()
			if err == nil {
				return
			}
			mayHaveNewToken := wasAdmitted && status.Code(err) == codes.Unauthenticated
			if status.Code(err) == codes.OutOfRange {
				cursor = "" // The cursor has expired, so the next update is a resync.
			} else if !isOutage(err) && !mayHaveNewToken {
				yield(Update{}, err)
				return
			}
			if err := backOff(ctx, failures); err != nil {
				yield(Update{}, status.FromContextError(err).Err())
				return
			}
			failures++
		}
	}
}
