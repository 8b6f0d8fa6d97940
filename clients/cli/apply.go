package cli

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bootstore/bootstore/clients/cli/internal/poolfiles"
	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/internal/program"
)

type applyOptions struct {
	exact, force, dryRun, diff, prune, exitCode bool
	note                                        string
	confirm                                     func(warning string) error
}

func (l Local) apply() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "apply DIR|FILE...",
		Short: "Set one pool for each userData file in a folder",
		Args:  argsBetween(1, math.MaxInt),
		Long: "Set one pool for each userData file in a folder: all, or none. " +
			"Other pools are left alone, unless you add --prune.\n\n" +
			"A pool is named after its file, up to the first dot. " +
			"Subfolders, hidden files, what " + poolfiles.IgnoreFile + " lists and what plainly is not userData " +
			"are skipped, and listed. A FILE that you name is never skipped. " +
			"A folder past the 64 MiB of one request is checked whole, then stored in several steps.",
	}
	var options applyOptions
	flags := cmd.Flags()
	flags.BoolVar(&options.exact, "exact", false, exactHelp)
	flags.BoolVar(&options.force, "force", false, forceHelp)
	flags.BoolVar(&options.dryRun, "dry-run", false, "show which pools would change, and store nothing")
	flags.BoolVar(&options.diff, "diff", false, "show which lines would change, and store nothing")
	flags.BoolVar(&options.prune, "prune", false, "also delete the pools that have no file, after asking")
	flags.BoolVar(&options.exitCode, "exit-code", false,
		"with --diff or --dry-run: exit with 1 if a pool would change, and with 2 for an error")
	program.MarkQuestion(flags, "exit-code")
	flags.StringVarP(&options.note, "note", "m", "", noteHelp)
	options.confirm = addYesFlag(cmd)
	return l.command(cmd, oneCluster, func(s *session) error {
		options.dryRun = options.dryRun || options.diff
		if options.exitCode && !options.dryRun {
			return errors.New("--exit-code needs --diff or --dry-run")
		}
		selection, err := s.selectFiles(options)
		if err != nil {
			return err
		}
		plan, err := s.planApply(selection, options)
		if err != nil {
			return err
		}
		if options.dryRun {
			return s.previewApply(plan, options)
		}
		return s.runApply(plan, options)
	})
}

// selectFiles returns the files that the arguments stand for, and lists what it skips.
func (s *session) selectFiles(options applyOptions) (poolfiles.Selection, error) {
	selection, err := poolfiles.Select(s.args...)
	noteSkipped(s.cmd, selection)
	switch {
	case err != nil:
		return selection, err
	case slices.Contains(s.args, "-"):
		return selection, errors.New("standard input has no name for a pool: use `bootstore put POOL`")
	case options.prune && !selection.HasFolder:
		return selection, errors.New("--prune needs a folder, since it deletes every pool that has no file")
	default:
		return selection, selection.CheckNames()
	}
}

// applyPlan is what an apply is about to do.
type applyPlan struct {
	files []poolfiles.File
	// writes has one entry for each of the files.
	writes    []*bootstorev1.PoolWrite
	deletions []*bootstorev1.Pool
}

func (s *session) planApply(selection poolfiles.Selection, options applyOptions) (applyPlan, error) {
	writes, err := s.readWrites(selection.Files)
	if err != nil {
		return applyPlan{}, err
	}
	plan := applyPlan{files: selection.Files, writes: writes}
	if !options.prune {
		return plan, s.noteSkippedPools(selection)
	}
	plan.deletions, err = s.planDeletions(selection)
	return plan, err
}

func (s *session) readWrites(files []poolfiles.File) ([]*bootstorev1.PoolWrite, error) {
	progress := s.startProgress()
	defer progress.clear()
	writes := make([]*bootstorev1.PoolWrite, len(files))
	for i, file := range files {
		progress.show("Reading file %d of %d", i+1, len(files))
		data, err := readPayload(s.cmd, file.Path)
		if err != nil {
			return nil, err
		}
		writes[i] = &bootstorev1.PoolWrite{Name: file.Pool(), Content: &bootstorev1.PoolWrite_UserData{UserData: data}}
	}
	return writes, nil
}

func (s *session) previewApply(plan applyPlan, options applyOptions) error {
	pools, err := s.checkSteps(s.stepsOf(plan.writes, options))
	if err != nil {
		return plan.withPath(err)
	}
	result := applyResult{pools: pools, deleted: plan.deletions}
	if options.diff {
		result.diff, err = s.diffOfApply(plan, pools, options.exact)
		if err != nil {
			return err
		}
	}
	s.noteFindings(plan, pools)
	if slices.ContainsFunc(pools, (*bootstorev1.Pool).GetCreatedCluster) {
		s.noteNewCluster("This would create")
	}
	if err := s.printApply(result, options); err != nil {
		return err
	}
	if options.diff {
		s.note("Nothing was stored. To store it, run this without --diff and --dry-run.")
	} else {
		s.note("Dry run: nothing was stored.")
	}
	if options.exitCode && (len(plan.deletions) > 0 || slices.ContainsFunc(pools, isChanged)) {
		return program.NegativeAnswer{}
	}
	return nil
}

func (s *session) runApply(plan applyPlan, options applyOptions) error {
	steps := s.stepsOf(plan.writes, options)
	// One request stores all or nothing. Several must all be checked first, and so must what a person is asked about.
	var checked []*bootstorev1.Pool
	if len(steps) > 1 || len(plan.deletions) > 0 {
		var err error
		checked, err = s.checkSteps(steps)
		if err != nil {
			return plan.withPath(err)
		}
	}
	if len(plan.deletions) > 0 {
		if err := options.confirm(s.deletionWarning(plan.deletions)); err != nil {
			return err
		}
	}
	pools, err := s.storeSteps(steps, checked)
	if err != nil {
		return plan.withPath(err)
	}
	s.noteFindings(plan, pools)
	s.noteWrite(options.note, pools...)
	deleted, deleteErr := s.deletePools(plan.deletions)
	return errors.Join(s.printApply(applyResult{pools: pools, deleted: deleted}, options), deleteErr)
}

// withPath adds the file's path to an error that names its pool.
func (p applyPlan) withPath(err error) error {
	for _, file := range p.files {
		if strings.Contains(err.Error(), fmt.Sprintf("pool %q: ", file.Pool())) {
			return fmt.Errorf("%s: %w", formatCell(file.Path), err)
		}
	}
	return err
}
