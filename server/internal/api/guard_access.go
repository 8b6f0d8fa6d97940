package api

import (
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
	if _, ok := c.request.(*bootstorev1.ListClustersRequest); ok {
		return caller.AuthorizeSomewhere(role) // The handler lists only the caller's own clusters.
	}
	return caller.Authorize(role, c.cluster())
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
