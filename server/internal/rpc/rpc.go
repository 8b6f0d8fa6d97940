// Package rpc declares what each RPC of the API requires: the caller's role and the limits on the request.
// The guard and the REST gateway both read this one table.
package rpc

import (
	"fmt"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/internal/limits"
	"github.com/bootstore/bootstore/server/internal/admission"
)

// Spec is what one RPC requires.
type Spec struct {
	// Role is the least role that the caller needs in the request's cluster. For view, see also viewable.
	Role bootstorev1.Role
	// NeedsAllClusters says that a token for one cluster is not enough, even for that cluster.
	NeedsAllClusters bool
	// Body limits a request.
	Body SizeLimit
	// Class says which of its caller's shares of the memory budget a call uses.
	Class admission.Class
	// Work is the memory that the store needs for a call, whatever the size of its request.
	Work int64
}

const (
	view  = bootstorev1.Role_ROLE_VIEW
	read  = bootstorev1.Role_ROLE_READ
	write = bootstorev1.Role_ROLE_WRITE
	admin = bootstorev1.Role_ROLE_ADMIN
)

// SmallRequest is the size limit of a request that has neither content nor a list of pools.
const SmallRequest = 64 << 10

var (
	small = SizeLimit{Bytes: SmallRequest, Of: "request", Items: 1000, ItemsOf: "items"}
	// payload is for a request whose REST body is the content itself.
	payload   = SizeLimit{Bytes: limits.Payload, Of: "payload", Envelope: SmallRequest}
	batch     = SizeLimit{Bytes: limits.Message, Of: "request", Items: limits.Pools, ItemsOf: "pools"}
	poolNames = SizeLimit{Bytes: 2 << 20, Of: "request", Items: limits.Pools, ItemsOf: "pools"}
	reports   = SizeLimit{Bytes: 16 << 20, Of: "request", Items: limits.Pools, ItemsOf: "pools"}
)

// Public returns the Spec of a call of gRPC's health and reflection services, which need no token.
func Public(name string) Spec {
	spec := Spec{Body: SizeLimit{Bytes: 4 << 10, Of: "request"}}
	switch name {
	case "Watch":
		spec.Class = admission.Watch
	case "ServerReflectionInfo":
		spec.Work = 128 << 10 // A reply holds descriptors.
	}
	return spec
}

// specs has one row for each RPC in service.proto.
var specs = map[string]Spec{
	"PutCluster":   {Role: write, Body: small},
	"GetCluster":   {Role: view, Body: small},
	"ListClusters": {Role: view, Body: small},
	// It revokes tokens, which a writer of the cluster must not be able to do to its admin.
	"ReleaseCluster": {Role: write, NeedsAllClusters: true, Body: small},

	"DeleteCluster": {Role: admin, Body: small, Class: admission.Maintenance, Work: admission.MaintenanceCost},
	"GetUsage":      {Role: view, Body: small},

	"PutUserData":    {Role: write, Body: payload},
	"GetUserData":    {Role: read, Body: small},
	"GetPool":        {Role: view, Body: small},
	"UpdatePool":     {Role: write, Body: small},
	"ListPools":      {Role: view, Body: small},
	"DeletePool":     {Role: write, Body: small},
	"ApplyPools":     {Role: write, Body: batch},
	"ResolvePools":   {Role: view, Body: poolNames},
	"ReportDelivery": {Role: write, Body: reports},

	"ListRevisions": {Role: view, Body: small},
	"RollbackPool":  {Role: write, Body: small},
	"PrunePool":     {Role: write, Body: small},

	"PromoteRollout": {Role: write, Body: small},
	"AbortRollout":   {Role: write, Body: small, Class: admission.Urgent},
	"ListBoots":      {Role: view, Body: small},

	"GetBootLink": {Role: read, Body: small},
	"GetStub":     {Role: read, Body: small},
	"RevokeLinks": {Role: write, Body: small, Class: admission.Urgent},

	"PutBlob": {Role: write, Body: payload},
	"GetBlob": {Role: read, Body: small},
	"Collect": {Role: admin, Body: small, Class: admission.Maintenance, Work: admission.MaintenanceCost},

	"Watch": {Role: view, Body: small, Class: admission.Watch},

	"Verify":    {Role: admin, Body: small, Class: admission.Maintenance, Work: admission.MaintenanceCost},
	"Backup":    {Role: admin, Body: small, Class: admission.Maintenance, Work: admission.MaintenanceCost},
	"Restore":   {Role: admin, Body: batch, Class: admission.Maintenance, Work: admission.MaintenanceCost},
	"RotateKey": {Role: admin, Body: small, Class: admission.Maintenance, Work: admission.MaintenanceCost},

	"CreateToken": {Role: admin, Body: small},
	"ListTokens":  {Role: admin, Body: small},
	"RevokeToken": {Role: admin, Body: small, Class: admission.Urgent},
}

// MustLookup returns the Spec of an RPC, such as "GetPool". Call it while the server starts: it panics
// for an RPC that is not in the table, so that none is ever served without a role.
func MustLookup(name string) Spec {
	spec, ok := specs[name]
	if !ok {
		panic(fmt.Sprintf("the RPC %s has no role and limits: add it to the table in package rpc", name))
	}
	return spec
}

// Audited reports whether each call gets a line in the audit log.
func (s Spec) Audited() bool { return s.Role == write || s.Role == admin }

// IsPublic reports whether a call needs no token.
func (s Spec) IsPublic() bool { return s.Role == bootstorev1.Role_ROLE_UNSPECIFIED }
