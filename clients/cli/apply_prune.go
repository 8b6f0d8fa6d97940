package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/bootstore/bootstore/clients/cli/internal/poolfiles"
	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
)

// poolsWithoutFile returns the cluster's pools that none of the selected files sets, and how many pools it has in all.
func (s *session) poolsWithoutFile(selection poolfiles.Selection) (pools []*bootstorev1.Pool, total int, err error) {
	pools, err = s.Pools(s.ctx, s.cluster)
	if status.Code(err) == codes.NotFound {
		return nil, 0, nil
	}
	total = len(pools)
	hasFile := map[string]bool{}
	for _, file := range selection.Files {
		hasFile[file.Pool()] = true
	}
	return slices.DeleteFunc(pools, func(pool *bootstorev1.Pool) bool { return hasFile[pool.GetName()] }), total, err
}

// planDeletions returns the pools that --prune deletes, and says why it keeps others that have no file.
// It refuses files that have no pool in common with the cluster.
func (s *session) planDeletions(selection poolfiles.Selection) ([]*bootstorev1.Pool, error) {
	pools, total, err := s.poolsWithoutFile(selection)
	if err != nil || len(pools) == 0 {
		return nil, err
	}
	skippedPaths, err := selection.SkippedPools()
	if err != nil {
		return nil, err
	}
	var deletions []*bootstorev1.Pool
	for _, pool := range pools {
		path, isSkipped := skippedPaths[pool.GetName()]
		switch {
		case pool.GetSource() != nil:
			s.note("Kept pool %q: Gardener owns it.", pool.GetName())
		case isSkipped:
			s.note("Kept pool %q: %q is only skipped.", pool.GetName(), path)
		default:
			deletions = append(deletions, pool)
		}
	}
	if len(deletions) > 0 && len(pools) == total {
		return nil, fmt.Errorf("nothing was changed: no pool of cluster %q has a file here, so the folder or the cluster "+
			"may be the wrong one. To replace all of its pools, first apply without --prune", s.cluster)
	}
	return deletions, nil
}

func (s *session) deletionWarning(pools []*bootstorev1.Pool) string {
	return fmt.Sprintf("This deletes the pools of cluster %q that have no file, with their history: %s.\n"+
		"Their following links stop working now, and their pinned links and stubs after the grace period.\n%s",
		s.cluster, strings.Join(namesOf(pools), ", "), launchTemplateWarning)
}

// deletePools deletes those of the pools that have not changed since they were read, and returns them.
func (s *session) deletePools(pools []*bootstorev1.Pool) ([]*bootstorev1.Pool, error) {
	progress := s.startProgress()
	defer progress.clear()
	var deleted []*bootstorev1.Pool
	var errs []error
	for i, pool := range pools {
		progress.show("Deleting pool %d of %d", i+1, len(pools))
		err := s.deleteIfUnchanged(pool)
		switch {
		case err == nil || status.Code(err) == codes.NotFound:
			deleted = append(deleted, pool)
		case errors.Is(err, errPoolChanged):
			errs = append(errs, fmt.Errorf("pool %q %w", pool.GetName(), err))
		default:
			err = fmt.Errorf("the files are stored, but only %d of %d pools are deleted: %w", len(deleted), len(pools), err)
			return deleted, errors.Join(append(errs, err)...)
		}
	}
	return deleted, errors.Join(errs...)
}

var errPoolChanged = errors.New("has changed meanwhile, and was not deleted")

func (s *session) deleteIfUnchanged(pool *bootstorev1.Pool) error {
	// An adoption or a canary may leave the revision as it is, so the expected revision does not cover them.
	now, err := s.GetPool(s.ctx, &bootstorev1.GetPoolRequest{Cluster: s.cluster, Pool: pool.GetName()})
	if err != nil {
		return err
	}
	hasNewRollout := now.GetRollout().GetRevision() != pool.GetRollout().GetRevision()
	if now.GetSource() != nil || hasNewRollout || now.GetRevision() != pool.GetRevision() {
		return errPoolChanged
	}
	_, err = s.DeletePool(s.ctx, &bootstorev1.DeletePoolRequest{
		Cluster:          s.cluster,
		Pool:             pool.GetName(),
		ExpectedRevision: new(pool.GetRevision()),
	})
	return err
}
