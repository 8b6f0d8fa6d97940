package client

import (
	"context"
	"iter"
	"slices"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
)

const bootsPerPage = 1000

// BootQuery selects boots.
type BootQuery struct {
	Cluster string
	// Pool is "" for all pools of the cluster, which takes a call for each.
	Pool string
	// State is 0 for any.
	State bootstorev1.BootState
	// Limit is how many of the latest boots to return, or 0 for all.
	Limit int
}

// Boots returns what machines have reported, the latest report first. The texts in a boot are untrusted.
func (c *Client) Boots(ctx context.Context, query BootQuery) ([]*bootstorev1.Boot, error) {
	return c.collectBoots(ctx, query, func(query BootQuery) ([]*bootstorev1.Boot, error) {
		return c.bootsAfter(ctx, query, 0)
	})
}

// FollowBoots first yields what Boots would return, and then whatever is new, without a limit. Each batch has its
// oldest report first. A boot comes when it starts and again when it ends, or only once if it ends before the next
// poll. FollowBoots goes on through any outage, and ends only with ctx or with an error that would recur.
func (c *Client) FollowBoots(ctx context.Context, query BootQuery) iter.Seq2[[]*bootstorev1.Boot, error] {
	return func(yield func([]*bootstorev1.Boot, error) bool) {
		query := query // The sequence may be ranged over again, from the same start.
		var seen map[string]uint64
		err := poll(ctx, func() (bool, error) {
			// The positions count only if the whole round succeeds.
			reached := map[string]uint64{}
			boots, err := c.collectBoots(ctx, query, func(query BootQuery) ([]*bootstorev1.Boot, error) {
				boots, newest, err := c.newBoots(ctx, query, seen[query.Pool])
				reached[query.Pool] = newest
				return boots, err
			})
			if err != nil {
				return false, err
			}
			isFirst := seen == nil
			seen = reached
			query.Limit = 0
			if len(boots) == 0 && !isFirst {
				return false, nil
			}
			slices.Reverse(boots)
			return !yield(boots, nil), nil
		})
		if err != nil {
			yield(nil, err)
		}
	}
}

// collectBoots calls list for each pool that a query selects, and returns the latest boots first.
func (c *Client) collectBoots(
	ctx context.Context, query BootQuery, list func(BootQuery) ([]*bootstorev1.Boot, error),
) ([]*bootstorev1.Boot, error) {
	if query.Pool != "" {
		return list(query)
	}
	pools, err := c.Pools(ctx, query.Cluster)
	if err != nil {
		return nil, err
	}
	var all []*bootstorev1.Boot
	for _, pool := range pools {
		query.Pool = pool.GetName()
		boots, err := list(query)
		// A pool may have been deleted meanwhile.
		if err != nil && status.Code(err) != codes.NotFound {
			return nil, err
		}
		all = append(all, boots...)
		if query.Limit > 0 && len(all) > 2*query.Limit {
			all = latestBoots(all, query.Limit)
		}
	}
	return latestBoots(all, query.Limit), nil
}

// latestBoots sorts boots by their latest report, and keeps at most limit of them, unless that is 0.
func latestBoots(boots []*bootstorev1.Boot, limit int) []*bootstorev1.Boot {
	slices.SortStableFunc(boots, func(a, b *bootstorev1.Boot) int { return reportTime(b).Compare(reportTime(a)) })
	if limit > 0 && len(boots) > limit {
		return boots[:limit]
	}
	return boots
}

func reportTime(boot *bootstorev1.Boot) time.Time {
	if boot.GetEndTime() != nil {
		return boot.GetEndTime().AsTime()
	}
	return boot.GetStartTime().AsTime()
}

// newBoots returns a pool's boots after the position that was seen, and the position to go on from. It asks for
// that position first, because the newest boot may not be in the query's state.
func (c *Client) newBoots(ctx context.Context, query BootQuery, seen uint64) ([]*bootstorev1.Boot, uint64, error) {
	latest, err := c.bootsAfter(ctx, BootQuery{Cluster: query.Cluster, Pool: query.Pool, Limit: 1}, 0)
	if err != nil || len(latest) == 0 {
		return nil, 0, err
	}
	newest := latest[0].GetPosition()
	if newest == seen {
		return nil, seen, nil
	}
	if newest < seen {
		seen = 0 // The store has lost its boots, and counts from 1 again.
	}
	boots, err := c.bootsAfter(ctx, query, seen)
	isForNextRound := func(boot *bootstorev1.Boot) bool { return boot.GetPosition() > newest }
	return slices.DeleteFunc(boots, isForNextRound), newest, err
}

// bootsAfter returns one pool's boots with a higher position, the highest first.
func (c *Client) bootsAfter(ctx context.Context, query BootQuery, position uint64) ([]*bootstorev1.Boot, error) {
	count := 0
	return allPages(func(token string) ([]*bootstorev1.Boot, string, error) {
		size := bootsPerPage
		if query.Limit > 0 {
			size = min(size, query.Limit-count)
		}
		page, err := c.ListBoots(ctx, &bootstorev1.ListBootsRequest{
			Cluster:       query.Cluster,
			Pool:          query.Pool,
			State:         query.State,
			AfterPosition: position,
			PageSize:      uint32(size),
			PageToken:     token,
		})
		count += len(page.GetBoots())
		if query.Limit > 0 && count >= query.Limit {
			return page.GetBoots(), "", err
		}
		return page.GetBoots(), page.GetNextPageToken(), err
	})
}
