package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/internal/batching"
	"github.com/bootstore/bootstore/internal/limits"
)

func (l Local) apply() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "apply DIR",
		Short: "Set one pool for each file in a folder",
		Args:  argsBetween(1, 1),
		Long: "Set one pool for each file in a folder: all, or none. Other pools are left alone.\n\n" +
			"A pool is named after its file, without the extension. " +
			"Hidden files, editors' backups and subfolders are skipped. " +
			"A folder past the 64 MiB of one request is checked whole, then stored in several steps.",
	}
	exact := cmd.Flags().Bool("exact", false, exactHelp)
	dryRun := cmd.Flags().Bool("dry-run", false, "show what would change, and store nothing")
	force := cmd.Flags().Bool("force", false, forceHelp)
	return l.command(cmd, oneCluster, func(s *session) error {
		reply, err := s.applyFolder(s.args[0], applyOptions{exact: *exact, force: *force, dryRun: *dryRun})
		if err != nil {
			return err
		}
		s.noteWarnings(reply.GetPools()...)
		if *dryRun {
			s.note("Dry run: nothing was stored.")
		}
		return s.print(reply, writtenTable(reply.GetPools()...)...)
	})
}

type applyOptions struct{ exact, force, dryRun bool }

func (s *session) applyFolder(dir string, options applyOptions) (*bootstorev1.ApplyPoolsResponse, error) {
	files, err := s.poolFiles(dir)
	if err != nil {
		return nil, err
	}
	progress := s.startProgress()
	defer progress.clear()
	writes := make([]*bootstorev1.PoolWrite, len(files))
	for i, file := range files {
		progress.show("Reading file %d of %d", i+1, len(files))
		data, err := readPayload(s.cmd, file.path)
		if err != nil {
			return nil, err
		}
		writes[i] = &bootstorev1.PoolWrite{Name: file.pool, Content: &bootstorev1.PoolWrite_UserData{UserData: data}}
	}
	var requests []*bootstorev1.ApplyPoolsRequest
	for _, batch := range batching.Split(writes) {
		requests = append(requests, &bootstorev1.ApplyPoolsRequest{
			Cluster: s.cluster,
			Pools:   batch,
			Exact:   options.exact,
			Force:   options.force,
		})
	}

	// One request stores all or nothing. Several must all be checked before the first is stored.
	checked := &bootstorev1.ApplyPoolsResponse{}
	if options.dryRun || len(requests) > 1 {
		for i, request := range requests {
			progress.show("Checking %d pools, step %d of %d", len(writes), i+1, len(requests))
			request.ValidateOnly = true
			reply, err := s.ApplyPools(s.ctx, request)
			if err != nil {
				return nil, err
			}
			checked.Pools = append(checked.Pools, reply.GetPools()...)
			// Files that passed the check and need no cleaning are stored without a second check.
			if !slices.ContainsFunc(reply.GetPools(), wasCleaned) {
				request.Exact = true
			}
		}
		if options.dryRun {
			return checked, nil
		}
	}

	stored := &bootstorev1.ApplyPoolsResponse{}
	for i, request := range requests {
		progress.show("Storing %d pools, step %d of %d", len(writes), i+1, len(requests))
		request.ValidateOnly = false
		reply, err := s.ApplyPools(s.ctx, request)
		if err != nil && i > 0 {
			return nil, fmt.Errorf("only the first %d pools are stored; run this again for the rest: %w",
				len(stored.GetPools()), err)
		}
		if err != nil {
			return nil, err
		}
		stored.Pools = append(stored.Pools, reply.GetPools()...)
	}
	// The pools that were stored without a second check have their warnings from the first.
	warnings := map[string][]string{}
	for _, pool := range checked.GetPools() {
		warnings[pool.GetName()] = pool.GetWarnings()
	}
	for _, pool := range stored.GetPools() {
		if len(pool.GetWarnings()) == 0 {
			pool.Warnings = warnings[pool.GetName()]
		}
	}
	return stored, nil
}

func wasCleaned(pool *bootstorev1.Pool) bool { return len(pool.GetChanges()) > 0 }

type poolFile struct{ pool, path string }

// poolFiles lists the files of a folder that become pools.
func (s *session) poolFiles(dir string) ([]poolFile, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var files []poolFile
	fileOfPool := map[string]string{}
	for _, entry := range entries {
		name := entry.Name()
		path := filepath.Join(dir, name)
		if strings.HasPrefix(name, ".") {
			continue
		}
		info, err := os.Stat(path)
		if err != nil {
			return nil, err
		}
		if !info.Mode().IsRegular() || isLeftoverFile(name) {
			s.note("Skipped %q.", name)
			continue
		}
		pool, _, _ := strings.Cut(name, ".")
		if other, ok := fileOfPool[pool]; ok {
			return nil, fmt.Errorf("%q and %q would both be pool %q: rename or remove one", other, name, pool)
		}
		fileOfPool[pool] = name
		files = append(files, poolFile{pool: pool, path: path})
	}
	if len(files) == 0 {
		return nil, fmt.Errorf("%s has no files to apply", dir)
	}
	if len(files) > limits.Pools {
		return nil, fmt.Errorf("%s has %d files; the limit is %d pools a cluster", dir, len(files), limits.Pools)
	}
	return files, nil
}

// isLeftoverFile reports whether an editor or a file manager left the file.
func isLeftoverFile(name string) bool {
	for _, pattern := range []string{"*~", "#*#", "*.bak", "*.orig", "*.swp", "thumbs.db", "desktop.ini"} {
		if ok, _ := filepath.Match(pattern, strings.ToLower(name)); ok {
			return true
		}
	}
	return false
}
