package authn

import (
	"slices"
	"strings"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
)

// roles is in order: each role includes those before it. Their numbers have no order.
var roles = []bootstorev1.Role{
	bootstorev1.Role_ROLE_VIEW,
	bootstorev1.Role_ROLE_READ,
	bootstorev1.Role_ROLE_WRITE,
	bootstorev1.Role_ROLE_ADMIN,
}

// includes reports whether one role may do all that another may. An unknown role may do nothing.
func includes(held, needed bootstorev1.Role) bool {
	rank := slices.Index(roles, held)
	return rank >= 0 && rank >= slices.Index(roles, needed)
}

func roleName(role bootstorev1.Role) string {
	return strings.ToLower(strings.TrimPrefix(role.String(), "ROLE_"))
}

// RoleNamed returns the role with a name such as "read".
func RoleNamed(name string) (bootstorev1.Role, bool) {
	for _, role := range roles {
		if roleName(role) == name {
			return role, true
		}
	}
	return bootstorev1.Role_ROLE_UNSPECIFIED, false
}
