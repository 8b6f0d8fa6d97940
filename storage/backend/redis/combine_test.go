package redis

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestReadsThatArriveDuringARequestShareTheNext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var reads combiner[string, int, []int]
		send := func(ctx context.Context, items []int) ([]int, error) {
			time.Sleep(maxSharedWait / 4)
			return slices.Sorted(slices.Values(items)), ctx.Err()
		}
		var readers sync.WaitGroup
		expect := func(group string, item int, patience time.Duration, want []int, wantErr error) {
			readers.Go(func() {
				ctx, cancel := context.WithTimeout(t.Context(), patience)
				defer cancel()
				got, err := reads.read(ctx, group, []int{item}, send)
				assert.Equal(t, want, got)
				assert.ErrorIs(t, err, wantErr)
			})
			synctest.Wait()
		}

		expect("a", 1, time.Minute, []int{1}, nil)
		// This one is for the same item, but the request under way may have read it already.
		expect("a", 1, time.Minute, []int{1, 2, 3}, nil)
		expect("a", 2, time.Minute, []int{1, 2, 3}, nil)
		expect("a", 3, time.Millisecond, nil, context.DeadlineExceeded)
		expect("b", 4, time.Minute, []int{4}, nil)
		readers.Wait()
		synctest.Wait()
		assert.Empty(t, reads.next)
	})
}

func TestOneDeadConnectionFailsNoRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var reads combiner[string, int, []int]
		var requests atomic.Int32
		send := func(ctx context.Context, items []int) ([]int, error) {
			number := requests.Add(1)
			if number == 1 {
				<-ctx.Done()
			}
			return items, ctx.Err()
		}
		var readers sync.WaitGroup
		for item := range 3 {
			readers.Go(func() {
				ctx, cancel := context.WithTimeout(t.Context(), callTimeout)
				defer cancel()
				got, err := reads.read(ctx, "a", []int{item}, send)
				assert.Contains(t, got, item)
				assert.NoError(t, err)
			})
			synctest.Wait()
		}
		readers.Wait()
	})
}
