package blob

import (
	"context"
	"errors"
	"maps"
	"slices"

	recordv1 "github.com/bootstore/bootstore/gen/bootstore/record/v1"
	"github.com/bootstore/bootstore/internal/digest"
	"github.com/bootstore/bootstore/internal/errdefs"
	"github.com/bootstore/bootstore/storage/internal/schema"
	"github.com/bootstore/bootstore/storage/internal/txn"
)

// Walk calls visit with the content of each blob of a cluster, or with the reason why there is none.
// It uses no cache, and visits the blobs that share a base one after another.
func (s *Store) Walk(ctx context.Context, cluster string, visit func(digest.Digest, []byte, error) error) error {
	byBase := map[string][]digest.Digest{}
	err := s.StreamRecords(ctx, cluster, func(d digest.Digest, record *recordv1.Blob) {
		base := string(record.GetBase())
		byBase[base] = append(byBase[base], d)
	})
	if err != nil {
		return err
	}
	for _, base := range slices.Sorted(maps.Keys(byBase)) {
		for page := range slices.Chunk(byBase[base], txn.PageSize) {
			if err := s.walkPage(s.db.Unpinned(ctx, cluster), page, visit); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Store) walkPage(r *txn.Reader, page []digest.Digest, visit func(digest.Digest, []byte, error) error) error {
	if err := r.Prefetch(schema.KeysOf(page, schema.BlobKey)...); err != nil {
		return err
	}
	bases := s.uncachedBases(r)
	for _, d := range page {
		data, readErr := s.read(r, d, maxChain, bases)
		if errors.Is(readErr, errdefs.Damaged) {
			data, readErr = s.readPinned(r.Context(), r.Space(), d)
		}
		if err := r.Context().Err(); err != nil {
			return err
		}
		if err := visit(d, data, readErr); err != nil {
			return err
		}
	}
	return nil
}
