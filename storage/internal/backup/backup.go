// Package backup writes backups, and merges them into a store.
//
// A backup is a series of recordv1.BackupItem in a sealed envelope. For each space it has the content of
// the blobs and the records of the tables that the schema marks for backups, and then an end.
package backup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/bootstore/bootstore/internal/digest"
	"github.com/bootstore/bootstore/internal/errdefs"
	"github.com/bootstore/bootstore/internal/names"
	"github.com/bootstore/bootstore/storage/internal/blob"
	"github.com/bootstore/bootstore/storage/internal/header"
	"github.com/bootstore/bootstore/storage/internal/records"
	"github.com/bootstore/bootstore/storage/internal/schema"
	"github.com/bootstore/bootstore/storage/internal/txn"
)

// Archiver backs up and restores one store.
type Archiver struct {
	DB     *txn.DB
	Blobs  *blob.Store
	Header *header.Keeper
	// Admit judges the settings of restored clusters.
	Admit records.AdmitFunc
	// Grace is how long the content that a restore replaces stays.
	Grace time.Duration
	// TempDir holds a backup between its check and its restore; "" means the system's folder.
	TempDir string
}

// Backup writes one cluster or, if that is "", all of them and the tokens. After errdefs.Damaged
// the backup is complete except for what the error names, which the store cannot read either.
func (a *Archiver) Backup(ctx context.Context, cluster string, out io.Writer) error {
	spaces, err := a.spacesToBackUp(ctx, cluster)
	if errors.Is(err, errdefs.Damaged) {
		// Nothing was written, so the caller must not take this for a backup that is nearly complete.
		return errdefs.Refused.Errorf("%s", err.Error())
	}
	if err != nil {
		return err
	}
	keyID := a.Header.ActiveKey()
	master, err := a.Header.Master(keyID)
	if err != nil {
		return err
	}

	var damage []error
	err = seal(out, keyID, master, func(items io.Writer) error {
		for _, space := range spaces {
			w := &spaceWriter{Archiver: a, space: space, out: items, handled: map[digest.Digest]struct{}{}}
			err := w.write(ctx)
			damage = append(damage, w.damage...)
			if errors.Is(err, errdefs.Damaged) {
				damage = append(damage, fmt.Errorf("all of cluster %q: %w", space, err))
			} else if err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil && len(damage) > 0 {
		return errdefs.Damaged.Errorf(
			"the backup is complete but for %d damaged things, which `bootstore verify` lists; the first: %w", len(damage), damage[0])
	}
	return err
}

func (a *Archiver) spacesToBackUp(ctx context.Context, cluster string) ([]string, error) {
	if cluster == "" {
		return a.DB.Spaces(ctx, schema.SystemScope, schema.ClusterScope)
	}
	if err := names.CheckCluster(cluster); err != nil {
		return nil, err
	}
	_, err := records.LiveCluster(a.DB.Unpinned(ctx, cluster))
	return []string{cluster}, err
}
