// Package status shows what is delivered to each Worker of a seed, and what waits. It writes nothing.
package status

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/types"

	"github.com/bootstore/bootstore/clients/gardener/internal/decide"
	"github.com/bootstore/bootstore/clients/gardener/internal/kube"
	"github.com/bootstore/bootstore/clients/gardener/internal/registry"
	"github.com/bootstore/bootstore/clients/gardener/internal/store"
)

// Seed is the status of a seed.
type Seed struct {
	// Paused says whether changes to all Workers are paused.
	Paused  bool            `json:"paused"`
	Workers []decide.Status `json:"workers"`
}

// Read returns the status of a seed.
func Read(ctx context.Context, client *kube.Client, from store.Client) (Seed, error) {
	paused, err := registry.SeedIsPaused(ctx, client)
	if err != nil {
		return Seed{}, err
	}
	keys, err := client.WorkerKeys(ctx)
	if err != nil {
		return Seed{}, err
	}
	seed := Seed{Paused: paused, Workers: []decide.Status{}}
	for _, key := range keys {
		status, found, err := readWorker(ctx, client, from, key)
		if err != nil {
			return Seed{}, fmt.Errorf("reading the status of Worker %s: %w", key, err)
		}
		if found {
			seed.Workers = append(seed.Workers, status)
		}
	}
	return seed, nil
}

func readWorker(
	ctx context.Context, client *kube.Client, from store.Client, key types.NamespacedName,
) (status decide.Status, found bool, err error) {
	w, err := client.Worker(ctx, key)
	if err != nil || w == nil {
		return status, false, err
	}
	state, damage := decide.NewState(w)
	if damage != nil {
		// One damaged Worker must not hide the others.
		state = &decide.State{Worker: w}
	}
	state.Cluster, err = client.Cluster(ctx, key.Namespace)
	if err != nil {
		return status, false, err
	}
	if w.IsMarked() {
		if err := readPools(ctx, client, from, state); err != nil {
			return status, false, err
		}
	}
	status = decide.NewStatus(state)
	if damage != nil {
		status.Waiting = append(status.Waiting, damage.Error())
	}
	return status, true, nil
}

func readPools(ctx context.Context, client *kube.Client, from store.Client, state *decide.State) error {
	pools, err := from.Pools(ctx, state.Worker.Namespace)
	if err != nil {
		return err
	}
	// The role view gets no links and no wait reasons. With it, a pool whose stub is revoked would pass for delivered.
	if len(pools) > 0 && pools[0].GetBootUrl() == "" {
		return errors.New("a token with the role view cannot see why pools wait: use one with the role read")
	}
	state.SetStored(pools)
	classes, err := client.MachineClasses(ctx, state.Worker.Namespace)
	if err != nil {
		return err
	}
	state.SetClasses(classes)
	return nil
}
