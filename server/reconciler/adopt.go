package reconciler

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/bootstore/bootstore/clients/client"
	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/server/link"
)

// adopt stores the pools' sources where they are new, and finds each pool's current revision.
//
// It reads the store before the sources and writes with expected revisions, so
// that a slow job cannot put an old source over a newer one.
func (j *job) adopt(ctx context.Context) error {
	if err := j.resolve(ctx); err != nil {
		return err
	}
	pools := j.sound()
	writes := make([]*bootstorev1.PoolWrite, len(pools))
	if err := inParallel(ctx, pools, func(ctx context.Context, i int, p *pool) (err error) {
		writes[i], err = j.writeFor(ctx, p)
		return err
	}); err != nil {
		return err
	}
	writes = filter(writes, func(w *bootstorev1.PoolWrite) bool { return w != nil })
	for _, batch := range client.Batches(writes) {
		if _, err := j.store.ApplyPools(ctx, &bootstorev1.ApplyPoolsRequest{
			Cluster: j.worker.Namespace, Pools: batch, Adoption: &bootstorev1.Adoption{Worker: j.worker.Name, Region: j.worker.Spec.Region},
		}); err != nil {
			return fmt.Errorf("storing in bootstore: %w", err)
		}
	}
	if len(writes) > 0 {
		if err := j.resolve(ctx); err != nil {
			return err
		}
	}
	for _, p := range j.sound() {
		if p.stored == nil {
			p.problem = "bootstore does not have it, and its source is unknown: reconcile the Shoot"
		}
	}
	return nil
}

func (j *job) resolve(ctx context.Context) error {
	reply, err := j.store.ResolvePools(ctx, &bootstorev1.ResolvePoolsRequest{Cluster: j.worker.Namespace, IncludeStub: j.config.Stubs})
	if err != nil && status.Code(err) != codes.NotFound {
		return fmt.Errorf("reading from bootstore: %w", err)
	}
	stored := map[string]*bootstorev1.Pool{}
	for _, p := range reply.GetPools() {
		stored[p.GetName()] = p
	}
	for _, p := range j.pools {
		p.stored = stored[p.Name]
		delete(stored, p.Name)
		if owner := p.stored.GetSource().GetWorker(); owner != "" && owner != j.worker.Name {
			p.problem = fmt.Sprintf("in bootstore it belongs to Worker %q", owner)
		}
	}
	j.others = slices.Collect(maps.Values(stored))
	return nil
}

// writeFor returns the write that adopts a pool's source, or nil if none is needed.
func (j *job) writeFor(ctx context.Context, p *pool) (*bootstorev1.PoolWrite, error) {
	data, err := j.source(ctx, p)
	if lost, ok := errors.AsType[lostSource](err); ok {
		// What was pushed stays good. What Gardener wrote is not ours to mend.
		if !p.pushed || p.stored == nil {
			p.problem = lost.Error()
		}
		return nil, nil
	}
	// A pool's own stub as its content would leave machines nothing to boot.
	if err != nil || data == nil || link.LeadsTo(data, j.worker.Namespace, p.Name) || j.remember(data).String() == p.stored.GetSource().GetDigest() {
		return nil, err
	}
	return &bootstorev1.PoolWrite{
		Name: p.Name, Content: &bootstorev1.PoolWrite_UserData{UserData: data}, ExpectedRevision: new(p.stored.GetRevision()),
	}, nil
}
