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
// would recur, such as a revoked token.
func (c *Client) Follow(ctx context.Context, cluster, cursor string) iter.Seq2[Update, error] {
	return func(yield func(Update, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		cursor := cursor
		for attempt := 0; ; attempt++ {
			stream, err := c.Watch(ctx, &bootstorev1.WatchRequest{Cluster: cluster, Cursor: cursor})
			for first := true; err == nil; first = false {
				var reply *bootstorev1.WatchResponse
				if reply, err = stream.Recv(); err == nil {
					if !yield(Update{Resync: cursor == "", Connected: first, Events: reply.GetEvents(), Cursor: reply.GetCursor()}, nil) {
						return
					}
					cursor, attempt = reply.GetCursor(), 0
				}
			}
			switch status.Code(err) {
			case codes.OutOfRange:
				cursor = ""
			case codes.Unavailable, codes.Internal, codes.Unknown: // what a broken connection or a proxy gives
			default:
				yield(Update{}, err)
				return
			}
			if !pause(ctx, attempt) {
				yield(Update{}, status.FromContextError(ctx.Err()).Err())
				return
			}
		}
	}
}
