// Package provider is what a Gardener provider extension, or a writer of Workers,
// needs of bootstore. It uses no Kubernetes package.
package provider

import (
	"context"
	"maps"
	"slices"

	"github.com/bootstore/bootstore/clients/client"
	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/internal/autoscaler"
	"github.com/bootstore/bootstore/internal/batching"
)

// Delivery is the form in which machines get their userData.
type Delivery int

const (
	// Copies are the full bytes. Booting does not need bootstore.
	Copies Delivery = iota
	// Stubs are one or two kilobytes each. A pool that can have none gets a copy.
	Stubs
)

// Pool is what a provider needs for one pool of a Worker.
type Pool struct {
	// UserData goes into the pool's MachineClass Secrets.
	UserData []byte
	// Annotations are for the ClusterAutoscalerAnnotations of its MachineDeployments. They have all five
	// options. One that is not set has the value "", which makes Gardener remove that annotation.
	Annotations map[string]string
	// Revision and Digest name the content.
	Revision uint32
	Digest   string
	// NoStubReason says why UserData is a copy although a stub was asked for.
	NoStubReason string
}

// Resolve returns the named pools of a Worker, or all of them if there are no names. It makes one call,
// which sees one state of the cluster. The cluster is the Worker's namespace.
func Resolve(
	ctx context.Context, api *client.Client, cluster string, delivery Delivery, names ...string,
) (map[string]Pool, error) {
	reply, err := api.ResolvePools(ctx, &bootstorev1.ResolvePoolsRequest{
		Cluster:                 cluster,
		Names:                   names,
		IncludeUserData:         delivery == Copies,
		IncludeStub:             delivery == Stubs,
		IncludeUserDataIfNoStub: true,
	})
	if err != nil {
		return nil, err
	}
	pools := make(map[string]Pool, len(reply.GetPools()))
	for _, p := range reply.GetPools() {
		pool := Pool{
			UserData:     p.GetUserData(),
			Annotations:  autoscaler.WithUnset(p.GetMachineDeploymentAnnotations()),
			Revision:     p.GetRevision(),
			Digest:       p.GetDigest(),
			NoStubReason: p.GetNoStubReason(),
		}
		if p.Stub != nil {
			pool.UserData = p.GetStub()
		}
		pools[p.GetName()] = pool
	}
	return pools, nil
}

// Worker names a Worker that is about to be written.
type Worker struct{ Namespace, Name, Region string }

// Store stores the userData of a Worker's pools, and returns the pools with stubs.
// Write those into the Worker, inline or through Secrets, and it stays far below
// the API server's limit of 3 MiB a request.
//
// The pools are adopted just as the reconciler adopts them: sending the same bytes again does
// not undo a rollback, and a pool is removed once the Worker no longer has it.
func Store(
	ctx context.Context, api *client.Client, worker Worker, userData map[string][]byte,
) (map[string]Pool, error) {
	names := slices.Sorted(maps.Keys(userData))
	if len(names) == 0 {
		return map[string]Pool{}, nil
	}
	writes := make([]*bootstorev1.PoolWrite, len(names))
	for i, name := range names {
		writes[i] = &bootstorev1.PoolWrite{Name: name, Content: &bootstorev1.PoolWrite_UserData{UserData: userData[name]}}
	}
	for _, batch := range batching.Split(writes) {
		_, err := api.ApplyPools(ctx, &bootstorev1.ApplyPoolsRequest{
			Cluster:  worker.Namespace,
			Pools:    batch,
			Adoption: &bootstorev1.Adoption{Worker: worker.Name, Region: worker.Region},
		})
		if err != nil {
			return nil, err
		}
	}
	return Resolve(ctx, api, worker.Namespace, Stubs, names...)
}
