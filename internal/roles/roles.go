// Package roles knows the API's roles: their order, and the names by which people write them.
package roles

import (
	"slices"
	"strings"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
)

// all is in order: each role includes those before it. Their numbers have no order.
var all = []bootstorev1.Role{
	bootstorev1.Role_ROLE_VIEW,
	bootstorev1.Role_ROLE_READ,
	bootstorev1.Role_ROLE_WRITE,
	bootstorev1.Role_ROLE_ADMIN,
}

// IsKnown reports whether a value is one of the roles.
func IsKnown(role bootstorev1.Role) bool { return slices.Contains(all, role) }

// Includes reports whether one role may do all that another may. An unknown role may do nothing.
func Includes(held, needed bootstorev1.Role) bool {
	rank := slices.Index(all, held)
	return rank >= 0 && rank >= slices.Index(all, needed)
}

// Name returns a role's name, such as "read".
func Name(role bootstorev1.Role) string {
	return strings.ToLower(strings.TrimPrefix(role.String(), "ROLE_"))
}

// Names returns the names of all roles, from the one that may do least.
func Names() []string {
	names := make([]string, len(all))
	for i, role := range all {
		names[i] = Name(role)
	}
	return names
}

// Named returns the role with a name such as "read".
func Named(name string) (bootstorev1.Role, bool) {
	for _, role := range all {
		if Name(role) == name {
			return role, true
		}
	}
	return bootstorev1.Role_ROLE_UNSPECIFIED, false
}
