// Package schema declares the store's tables and the keys of their records. All of it is stored data.
// The values are the messages of package recordv1.
package schema

import (
	"slices"
	"strings"

	"github.com/bootstore/bootstore/storage/backend"
)

// SystemSpace holds what belongs to no cluster. It is not a valid cluster name.
const SystemSpace = "_system"

// bootSpaceSuffix cannot be part of a cluster's name.
const bootSpaceSuffix = ".boots"

// BootSpace returns the space for a cluster's boot reports. It has a version of its own, so that no report
// conflicts with a reader or writer of the cluster.
func BootSpace(cluster string) string { return cluster + bootSpaceSuffix }

// Scope is a kind of space.
type Scope int

// The scopes.
const (
	ClusterScope Scope = iota
	SystemScope
	BootScope
)

// ScopeOf returns the kind of a space.
func ScopeOf(space string) Scope {
	switch {
	case space == SystemSpace:
		return SystemScope
	case strings.HasSuffix(space, bootSpaceSuffix):
		return BootScope
	default:
		return ClusterScope
	}
}

// Table describes a table. Backups, restores, usage and verification range over these descriptions,
// so a new table needs only a declaration below.
type Table struct {
	ID backend.Table
	// Scope says which spaces have the table.
	Scope Scope
	// NotInBackupBecause gives the reason why backups leave the table's records out. Unless it is set,
	// backups copy them, and a restore adds those that the store lacks.
	NotInBackupBecause string
	// LargeValues says that a value may have megabytes. Such a table is never scanned.
	LargeValues bool
	// Bounded says that the table is small enough to read at one version. The others may have
	// millions of records, which are read page by page while writes go on.
	Bounded bool
}

const bootsExpire = "boots expire, and their counts are in the revisions"

// The tables.
var (
	// Clusters holds the one Cluster of a space. In a boot space it has only the key and the next collection.
	Clusters = declare(Table{ID: 'c', Bounded: true})
	// Pools holds each live Pool by name, with its current revision.
	Pools = declare(Table{ID: 'p', Bounded: true})
	// DeletedPools holds the tombstone of each Pool by name. A live pool of the same name hides it.
	DeletedPools = declare(Table{ID: 'd'})
	// Revisions holds each earlier Revision by pool and number.
	Revisions = declare(Table{ID: 'r'})
	// DroppedRevisions holds each pool's DroppedRevisions by its name.
	DroppedRevisions = declare(Table{ID: 'g', NotInBackupBecause: "a backup has no dropped revisions"})
	// Blobs holds each Blob by digest.
	Blobs = declare(Table{ID: 'b', NotInBackupBecause: "a backup holds the content itself"})
	// Frames holds the sealed frames that are too large for their Blob record, by digest.
	Frames = declare(Table{ID: 'f', NotInBackupBecause: "a backup holds the content itself", LargeValues: true})
	// GCCandidates holds each GcCandidate by digest.
	GCCandidates = declare(Table{ID: 'x', NotInBackupBecause: "a restore starts the grace period again"})
	// UsedLinks holds each UsedLink by pool and nonce.
	UsedLinks = declare(Table{ID: 'u'})

	// BootLogs holds each pool's BootLog by its name.
	BootLogs = declare(Table{ID: 'l', Scope: BootScope, NotInBackupBecause: bootsExpire})
	// Boots holds each Boot by pool and position.
	Boots = declare(Table{ID: 'o', Scope: BootScope, NotInBackupBecause: bootsExpire})
	// BootPositions holds each BootPosition by pool and the boot's key.
	BootPositions = declare(Table{ID: 'i', Scope: BootScope, NotInBackupBecause: bootsExpire})

	// Headers holds the one Header.
	Headers = declare(Table{ID: 'h', Scope: SystemScope, NotInBackupBecause: "each store has its own"})
	// Tokens holds each Token by cluster and name.
	Tokens = declare(Table{ID: 't', Scope: SystemScope, Bounded: true})
	// RevokedTokens holds each RevokedToken by the token's proof.
	RevokedTokens = declare(Table{ID: 'v', Scope: SystemScope})
)

var declared []*Table

func declare(table Table) *Table {
	declared = append(declared, &table)
	return &table
}

// TablesOf returns the tables of a space.
func TablesOf(space string) []*Table {
	return slices.DeleteFunc(slices.Clone(declared), func(table *Table) bool {
		return table.Scope != ScopeOf(space)
	})
}

// BackedUpTablesOf returns the tables of a space whose records a backup copies.
func BackedUpTablesOf(space string) []*Table {
	return slices.DeleteFunc(TablesOf(space), func(table *Table) bool { return table.NotInBackupBecause != "" })
}

// Key returns the key of one of the table's records.
func (t *Table) Key(name string) backend.Key { return backend.Key{Table: t.ID, Name: name} }
