package api

import (
	"slices"

	"google.golang.org/protobuf/proto"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/server/internal/authn"
	"github.com/bootstore/bootstore/server/internal/rpc"
)

// cluster returns the cluster that the call's request is for. A request without one is for all clusters.
func (c *guardedCall) cluster() string {
	request, ok := c.request.(interface{ GetCluster() string })
	if !ok || c.spec.NeedsAllClusters {
		return ""
	}
	return request.GetCluster()
}

// authorize checks that a caller has the role for the call's request.
func (c *guardedCall) authorize(caller authn.Identity) error {
	if c.spec.IsPublic() {
		return nil
	}
	role := c.spec.Role
	if role == bootstorev1.Role_ROLE_VIEW && !c.mayRead(caller) && !rpc.IsViewable(c.request.(proto.Message)) {
		role = bootstorev1.Role_ROLE_READ
	}
	if c.isFilteredByCaller(caller) {
		return caller.AuthorizeSomewhere(role)
	}
	return caller.Authorize(role, c.cluster())
}

// isFilteredByCaller reports whether a request names no cluster, and its reply will hold only the caller's clusters.
func (c *guardedCall) isFilteredByCaller(caller authn.Identity) bool {
	switch request := c.request.(type) {
	case *bootstorev1.ListClustersRequest:
		return true
	case *bootstorev1.WatchRequest:
		return request.GetCluster() == "" && caller.Subject != nil // A stored token must name its cluster.
	default:
		return false
	}
}

// dropHiddenEvents removes from a reply the events of clusters that a caller may not see. It returns how many.
func dropHiddenEvents(caller authn.Identity, reply *bootstorev1.WatchResponse) int {
	all := len(reply.GetEvents())
	reply.Events = slices.DeleteFunc(reply.GetEvents(), func(event *bootstorev1.Event) bool {
		return !caller.Has(bootstorev1.Role_ROLE_VIEW, event.GetCluster())
	})
	return all - len(reply.GetEvents())
}

func (c *guardedCall) mayRead(caller authn.Identity) bool {
	return caller.Has(bootstorev1.Role_ROLE_READ, c.cluster())
}

// redact removes from a reply what a caller may not see. Every reply of every RPC passes through here.
func (c *guardedCall) redact(caller authn.Identity, reply any) {
	if !c.spec.IsPublic() && !c.mayRead(caller) {
		rpc.KeepViewable(reply.(proto.Message))
	}
}
