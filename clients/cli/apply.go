package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bootstore/bootstore/clients/cli/internal/poolfiles"
	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/internal/program"
	"github.com/bootstore/bootstore/internal/userdata"
	"github.com/bootstore/bootstore/internal/visible"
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
		return s.carryOut(plan, options)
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

func noteSkipped(cmd *cobra.Command, selection poolfiles.Selection) {
	for _, skipped := range selection.Skipped {
		cmd.PrintErrf("Skipped %q: %s.\n", skipped.Path, visible.Line(skipped.Reason))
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
		return plan.explain(err)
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
		return program.NoError{}
	}
	return nil
}

func isChanged(pool *bootstorev1.Pool) bool { return !pool.GetUnchanged() }

func (s *session) carryOut(plan applyPlan, options applyOptions) error {
	steps := s.stepsOf(plan.writes, options)
	// One request stores all or nothing. Several must all be checked first, and so must what a person is asked about.
	var checked []*bootstorev1.Pool
	if len(steps) > 1 || len(plan.deletions) > 0 {
		var err error
		checked, err = s.checkSteps(steps)
		if err != nil {
			return plan.explain(err)
		}
	}
	if len(plan.deletions) > 0 {
		if err := options.confirm(s.deletionWarning(plan.deletions)); err != nil {
			return err
		}
	}
	pools, err := s.storeSteps(steps, checked)
	if err != nil {
		return plan.explain(err)
	}
	s.noteFindings(plan, pools)
	s.noteWrite(options.note, pools...)
	deleted, deleteErr := s.deletePools(plan.deletions)
	return errors.Join(s.printApply(applyResult{pools: pools, deleted: deleted}, options), deleteErr)
}

// explain adds the file's path to an error that names its pool.
func (p applyPlan) explain(err error) error {
	for _, file := range p.files {
		if strings.Contains(err.Error(), fmt.Sprintf("pool %q: ", file.Pool())) {
			return fmt.Errorf("%s: %w", formatCell(file.Path), err)
		}
	}
	return err
}

// noteFindings shows the server's warnings, and names each new pool whose file may not be userData.
func (s *session) noteFindings(plan applyPlan, pools []*bootstorev1.Pool) {
	s.noteWarnings(pools...)
	guessedPaths := map[string]string{}
	for _, file := range plan.files {
		if file.IsGuess {
			guessedPaths[file.Pool()] = file.Path
		}
	}
	for _, pool := range pools {
		path, isGuess := guessedPaths[pool.GetName()]
		isNew := isChanged(pool) && pool.GetPreviousRevision() == 0
		if isGuess && isNew && pool.GetFormat() == string(userdata.Unknown) {
			s.note("Warning: %q is in no known format. If it is not userData, list it in %s.", path, poolfiles.IgnoreFile)
		}
	}
}

// applyResult is what an apply did, or would do.
type applyResult struct {
	pools, deleted []*bootstorev1.Pool
	diff           string
}

func (s *session) printApply(result applyResult, options applyOptions) error {
	reply := &bootstorev1.ApplyPoolsResponse{Pools: result.pools}
	if s.json && (options.diff || options.prune) {
		return s.printApplyAsJSON(reply, result)
	}
	if result.diff != "" {
		if err := s.writeDiff(result.diff + "\n"); err != nil {
			return err
		}
	}
	outcome := "deleted"
	if options.dryRun {
		outcome = "would be deleted"
	}
	rows := writtenTable(result.pools...)
	for _, pool := range result.deleted {
		rows = append(rows, writtenRow(pool, outcome))
	}
	return s.print(reply, rows...)
}

// printApplyAsJSON adds the diff and the names of the deleted pools to the API's reply.
func (s *session) printApplyAsJSON(reply *bootstorev1.ApplyPoolsResponse, result applyResult) error {
	encoded, err := encodeReply(reply)
	if err != nil {
		return err
	}
	extended := struct {
		Pools   json.RawMessage `json:"pools"`
		Deleted []string        `json:"deleted"`
		Diff    string          `json:"diff"`
	}{Deleted: namesOf(result.deleted), Diff: result.diff}
	if err := json.Unmarshal(encoded, &extended); err != nil {
		return err
	}
	encoded, err = json.Marshal(extended)
	if err != nil {
		return err
	}
	return s.writeJSON(encoded, true)
}
