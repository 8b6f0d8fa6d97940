// Package authn issues API tokens, and decides who a caller is and what it may do.
//
// A token has the form bst_CLUSTER_NAME_SECRET. The store keeps only a MAC of it.
// Package issuers checks JSON Web Tokens.
package authn

import (
	"context"
	"time"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/internal/errdefs"
	"github.com/bootstore/bootstore/internal/roles"
	"github.com/bootstore/bootstore/storage"
)

// Authenticator finds out who a caller is.
type Authenticator interface {
	// Authenticate returns the caller that the value of an Authorization header stands for.
	// A missing, unknown, expired or revoked token gets errdefs.Unauthenticated.
	Authenticate(ctx context.Context, authorization string) (Identity, error)
}

// Identity is an authenticated caller.
type Identity struct {
	// TokenID.Name is the author of the caller's revisions. For a Subject, TokenID.Cluster is empty and grants nothing.
	storage.TokenID
	Role bootstorev1.Role
	// Subject is set, in place of Role, for a caller with a JSON Web Token.
	Subject *Subject
	// ExpireTime is when the caller's token ends. It is zero if that does not expire.
	ExpireTime time.Time
}

// Admin is the caller with the token in admin.token. That token derives from the key file,
// so every replica has it and it outlives a lost store.
var Admin = Identity{TokenID: storage.TokenID{Name: "admin"}, Role: bootstorev1.Role_ROLE_ADMIN}

// Writer is the caller with the token in --writer-token-file.
// With it a reconciler can refill a store that has lost its tokens too.
var Writer = Identity{TokenID: storage.TokenID{Name: "file-writer"}, Role: bootstorev1.Role_ROLE_WRITE}

// Has reports whether the caller has at least this role in the cluster. The cluster "" means all clusters.
func (id Identity) Has(role bootstorev1.Role, cluster string) bool {
	if id.Subject != nil {
		return id.Subject.has(role, cluster)
	}
	return (id.Cluster == "" || id.Cluster == cluster) && roles.Includes(id.Role, role)
}

// Authorize is Has with an error that says what is missing.
func (id Identity) Authorize(role bootstorev1.Role, cluster string) error {
	switch {
	case id.Has(role, cluster):
		return nil
	case id.Subject != nil && cluster == "":
		return id.Subject.missingRoleError(role, "all clusters")
	case id.Subject != nil:
		return id.Subject.missingRoleError(role, "this cluster")
	case id.Cluster != "" && id.Cluster != cluster:
		return errdefs.Forbidden.Errorf("token %q is only for cluster %q", id.Name, id.Cluster)
	default:
		return errdefs.Forbidden.Errorf("token %q has the role %s, and this needs %s",
			id.Name, roles.Name(id.Role), roles.Name(role))
	}
}

// AuthorizeSomewhere fails unless the caller has at least this role in some cluster.
func (id Identity) AuthorizeSomewhere(role bootstorev1.Role) error {
	if id.Subject == nil {
		return id.Authorize(role, id.Cluster)
	}
	if !id.Subject.hasSomewhere(role) {
		return id.Subject.missingRoleError(role, "any cluster")
	}
	return nil
}

// Tenant returns whose share of the server a caller uses. All tokens of one cluster have one share,
// since that cluster's admin can make more of them.
func (id Identity) Tenant() string {
	if id.Subject != nil {
		return id.Subject.tenant()
	}
	if id.Cluster != "" {
		return id.Cluster
	}
	return "/" + id.Name
}
