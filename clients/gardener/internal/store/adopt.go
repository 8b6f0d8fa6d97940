package store

import (
	"context"
	"fmt"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/bootstore/bootstore/clients/gardener/internal/decide"
	"github.com/bootstore/bootstore/clients/gardener/internal/fanout"
	"github.com/bootstore/bootstore/clients/gardener/internal/source"
	"github.com/bootstore/bootstore/clients/gardener/internal/worker"
	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/internal/apierror"
	"github.com/bootstore/bootstore/internal/batching"
)

// Adopt stores the sources and autoscaler options of a Worker's pools where they are new, and adds each pool's
// current revision to the state. It takes and returns the timer of decide.Adopt, which is valid also after an error.
//
// It reads bootstore before it reads the sources. If another caller adopts a newer source in between, the write
// fails with worker.ErrChanged, and does not replace that source.
func (c Client) Adopt(
	ctx context.Context, state *decide.State, sources *source.Reader, settings decide.Settings, timer decide.Timer,
) (decide.Timer, error) {
	if err := c.checkShoot(ctx, state); err != nil {
		return timer, err
	}
	if err := c.readPools(ctx, state, settings); err != nil {
		return timer, err
	}
	if err := readSources(ctx, state, sources); err != nil {
		return timer, err
	}
	adoption := decide.Adopt(state, settings, timer, time.Now())
	for _, pool := range adoption.AwaitAdmission {
		pool.AwaitsAdmission = true
	}
	if len(adoption.Writes) > 0 {
		if err := c.writePools(ctx, state, adoption); err != nil {
			return adoption.Timer, err
		}
		if err := c.readPools(ctx, state, settings); err != nil {
			return adoption.Timer, err
		}
	}
	for _, pool := range state.ActivePools() {
		if pool.Stored == nil {
			pool.Problem = "bootstore does not have it, and its source is unknown: reconcile the Shoot"
		}
	}
	return adoption.Timer, nil
}

func (c Client) readPools(ctx context.Context, state *decide.State, settings decide.Settings) error {
	withStubs := decide.NeedsStubs(state, settings)
	if err := c.resolvePools(ctx, state, withStubs); err != nil {
		return err
	}
	// Only a pool's stored size shows that it needs a stub to boot.
	if !withStubs && decide.NeedsStubs(state, settings) {
		return c.resolvePools(ctx, state, true)
	}
	return nil
}

func (c Client) resolvePools(ctx context.Context, state *decide.State, withStubs bool) error {
	ctx, cancel := c.withTimeout(ctx)
	defer cancel()
	reply, err := c.API.ResolvePools(ctx, &bootstorev1.ResolvePoolsRequest{
		Cluster:     state.Worker.Namespace,
		IncludeStub: withStubs,
	})
	if err != nil && status.Code(err) != codes.NotFound {
		return fmt.Errorf("reading from bootstore: %w", err)
	}
	state.SetStored(reply.GetPools())
	return nil
}

func readSources(ctx context.Context, state *decide.State, sources *source.Reader) error {
	return fanout.ForEach(ctx, state.ActivePools(), func(ctx context.Context, _ int, pool *decide.Pool) error {
		data, err := sources.Latest(ctx, pool)
		switch {
		case source.IsLost(err):
			if decide.NeedsSource(pool) {
				pool.Problem = err.Error()
			}
		case err != nil:
			return err
		case data != nil:
			pool.Source = decide.NewContent(data)
		}
		return nil
	})
}

func (c Client) writePools(ctx context.Context, state *decide.State, adoption decide.Adoption) error {
	w := state.Worker
	for _, batch := range batching.Split(adoption.Writes) {
		written, err := c.apply(ctx, &bootstorev1.ApplyPoolsRequest{
			Cluster: w.Namespace,
			Pools:   batch,
			Adoption: &bootstorev1.Adoption{
				Worker:     w.Name,
				Region:     w.Spec.Region,
				Generation: w.Generation,
				ShootUid:   state.ShootUID(),
			},
		})
		if err != nil {
			return err
		}
		for _, pool := range written {
			if message, dropped := adoption.DroppedHotfixes[pool.GetName()]; dropped {
				state.DroppedHotfixes = append(state.DroppedHotfixes, message)
			}
			for _, warning := range pool.GetWarnings() {
				state.Findings = append(state.Findings, fmt.Sprintf("pool %q: %s", pool.GetName(), warning))
			}
		}
	}
	return nil
}

// apply returns worker.ErrChanged if a pool is not at the expected revision.
func (c Client) apply(ctx context.Context, request *bootstorev1.ApplyPoolsRequest) ([]*bootstorev1.Pool, error) {
	ctx, cancel := c.withTimeout(ctx)
	defer cancel()
	reply, err := c.API.ApplyPools(ctx, request)
	if apierror.Reason(status.Convert(err)) == bootstorev1.ErrorReason_ERROR_REASON_STALE_REVISION {
		return nil, worker.ErrChanged
	}
	if err != nil {
		return nil, fmt.Errorf("storing in bootstore: %w", err)
	}
	return reply.GetPools(), nil
}
