package storage

import (
	"fmt"

	"github.com/bootstore/bootstore/internal/errdefs"
	"github.com/bootstore/bootstore/storage/internal/records"
)

// OwnerRule is a rule that protects a pool with an owner.
type OwnerRule int

// The rules.
const (
	// OneOwner keeps a second owner from supplying the pool.
	OneOwner OwnerRule = iota
	// OwnerSetsOptions keeps others from changing the pool's autoscaler options.
	OwnerSetsOptions
	// NoRollbackPastSource keeps a rollback from bringing back content that the owner has replaced.
	NoRollbackPastSource
	// NoCanary keeps a rollout from a pool whose owner delivers it, since its machines have no following stubs.
	NoCanary
)

// OwnerError refuses a change to a pool that has an owner. The store does not know what an owner is, so a
// caller that does can word a better message from the fields. It is an errdefs.Refused.
type OwnerError struct {
	Rule        OwnerRule
	Pool, Owner string
	// Revision is the target of a refused rollback, and SourceRevision is as in Source.
	Revision, SourceRevision uint32
}

func (e *OwnerError) Error() string {
	return fmt.Sprintf("pool %q belongs to %q, which rules out this change", e.Pool, e.Owner)
}

// Unwrap returns the kind of the error.
func (*OwnerError) Unwrap() error { return errdefs.Refused }

func ownerError(rule OwnerRule, pool records.Pool) *OwnerError {
	source := pool.GetSource()
	return &OwnerError{Rule: rule, Pool: pool.Name, Owner: source.GetOwner(), SourceRevision: source.GetRevision()}
}
