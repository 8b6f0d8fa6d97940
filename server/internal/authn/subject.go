package authn

import (
	"slices"
	"strings"
	"time"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/internal/errdefs"
	"github.com/bootstore/bootstore/internal/names"
	"github.com/bootstore/bootstore/internal/roles"
	"github.com/bootstore/bootstore/storage"
)

// Subject is a caller that an issuer vouches for with a JSON Web Token.
type Subject struct {
	// Issuer is the token's iss.
	Issuer string
	// Name is its sub, as printable text.
	Name string
	// Grants are those of all rules that the token matches. The subject may do what any one of them allows.
	Grants []Grant
}

// Grant is a role in some clusters.
type Grant struct {
	Role     bootstorev1.Role
	Clusters []Glob
}

// allows is Identity.Has for one grant. Only the glob * matches "", which stands for all clusters.
func (g Grant) allows(role bootstorev1.Role, cluster string) bool {
	return roles.Includes(g.Role, role) && MatchesAny(g.Clusters, cluster)
}

// Identity returns the subject as a caller. A name that a token could have gets a prefix,
// so that a revision's author never passes for a token.
func (s *Subject) Identity(expiry time.Time) Identity {
	name := s.Name
	if names.Check("token", name) == nil {
		name = "jwt:" + name
	}
	return Identity{TokenID: storage.TokenID{Name: name}, Subject: s, ExpireTime: expiry}
}

func (s *Subject) has(role bootstorev1.Role, cluster string) bool {
	return slices.ContainsFunc(s.Grants, func(grant Grant) bool { return grant.allows(role, cluster) })
}

func (s *Subject) hasSomewhere(role bootstorev1.Role) bool {
	return slices.ContainsFunc(s.Grants, func(grant Grant) bool { return roles.Includes(grant.Role, role) })
}

func (s *Subject) missingRoleError(role bootstorev1.Role, where string) error {
	return errdefs.Forbidden.Errorf("no rule gives the subject %q the role %s in %s", s.Name, roles.Name(role), where)
}

// tenant is the subject's cluster if it has only one, and else the subject itself, whichever token it shows.
func (s *Subject) tenant() string {
	var only Glob
	for _, grant := range s.Grants {
		for _, cluster := range grant.Clusters {
			if strings.Contains(string(cluster), "*") || only != "" && cluster != only {
				return "/" + s.Issuer + " " + s.Name
			}
			only = cluster
		}
	}
	return string(only)
}
