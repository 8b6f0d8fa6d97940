package schema

import (
	"encoding/binary"
	"strings"

	"github.com/bootstore/bootstore/internal/digest"
	"github.com/bootstore/bootstore/storage/backend"
)

// The keys of the records that a space has only one of.
var (
	ClusterKey = Clusters.Key("c")
	HeaderKey  = Headers.Key("h")
)

// PoolKey returns the key of a pool's record.
func PoolKey(name string) backend.Key { return Pools.Key(name) }

// DeletedPoolKey returns the key of a pool's tombstone.
func DeletedPoolKey(name string) backend.Key { return DeletedPools.Key(name) }

// DroppedRevisionsKey returns the key of the record that lists a pool's revisions that are to be deleted.
func DroppedRevisionsKey(pool string) backend.Key { return DroppedRevisions.Key(pool) }

// BlobKey returns the key of a blob's record.
func BlobKey(d digest.Digest) backend.Key { return Blobs.Key(string(d[:])) }

// FrameKey returns the key of a blob's frame, if that is too large for the blob's record.
func FrameKey(d digest.Digest) backend.Key { return Frames.Key(string(d[:])) }

// GCCandidateKey returns the key of the record that makes the collector look at a blob.
func GCCandidateKey(d digest.Digest) backend.Key { return GCCandidates.Key(string(d[:])) }

// RevisionKey returns the key of one of a pool's earlier revisions.
func RevisionKey(pool string, number uint32) backend.Key {
	return Revisions.Key(string(binary.BigEndian.AppendUint32([]byte(pool+"/"), number)))
}

// UsedLinkKey returns the key of the record of a one-time link.
func UsedLinkKey(pool string, nonce uint64) backend.Key { return UsedLinks.Key(numbered(pool, nonce)) }

// BootKey returns the key of an entry in a pool's log of boots.
func BootKey(pool string, position uint64) backend.Key { return Boots.Key(numbered(pool, position)) }

// BootPositionKey returns the key of the record that leads from a boot's key to its entry.
func BootPositionKey(pool string, bootKey uint64) backend.Key {
	return BootPositions.Key(numbered(pool, bootKey))
}

func numbered(pool string, number uint64) string {
	return string(binary.BigEndian.AppendUint64([]byte(pool+"/"), number))
}

// PoolOf returns the pool in the name of the record of a revision or a boot.
func PoolOf(name string) string {
	pool, _, _ := strings.Cut(name, "/")
	return pool
}

// RevokedTokenKey returns the key of the tombstone of the token with this proof.
func RevokedTokenKey(proof []byte) backend.Key { return RevokedTokens.Key(string(proof)) }

// DigestOf returns the digest that names a record in one of the tables by digest.
func DigestOf(name string) digest.Digest { return digest.FromBytes([]byte(name)) }

// KeysOf returns the key of each item.
func KeysOf[T any](items []T, keyOf func(T) backend.Key) []backend.Key {
	keys := make([]backend.Key, len(items))
	for i, item := range items {
		keys[i] = keyOf(item)
	}
	return keys
}
