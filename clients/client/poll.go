package client

import (
	"context"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// pollInterval is the shortest pause between two rounds of a poll.
const pollInterval = 500 * time.Millisecond

// isOutage reports whether an error may come from a server that is down, a broken connection or a proxy.
func isOutage(err error) bool {
	code := status.Code(err)
	return code == codes.Unavailable || code == codes.Internal || code == codes.Unknown
}

// poll repeats round until that is done, through any outage. It pauses for at least as long as a round that
// succeeded took, so that a large one does not keep the server busy.
func poll(ctx context.Context, round func() (done bool, err error)) error {
	for {
		start := time.Now()
		done, err := round()
		pause := pollInterval
		switch {
		case err != nil && !isOutage(err):
			return err
		case err == nil && done:
			return nil
		case err == nil:
			pause = max(pause, time.Since(start))
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return status.FromContextError(ctx.Err()).Err()
		}
	}
}
