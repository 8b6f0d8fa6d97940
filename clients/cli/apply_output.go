package cli

import (
	"encoding/json"

	"github.com/spf13/cobra"

	"github.com/bootstore/bootstore/clients/cli/internal/poolfiles"
	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/internal/userdata"
	"github.com/bootstore/bootstore/internal/visible"
)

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

// noteFindings shows the server's warnings, and names each changed pool whose file may not be userData.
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
		if isGuess && isChanged(pool) && pool.GetFormat() == string(userdata.Unknown) {
			s.note("Warning: %q is in no known format. If it is not userData, list it in %s.", path, poolfiles.IgnoreFile)
		}
	}
}

func noteSkipped(cmd *cobra.Command, selection poolfiles.Selection) {
	for _, skipped := range selection.Skipped {
		cmd.PrintErrf("Skipped %q: %s.\n", skipped.Path, visible.Line(skipped.Reason))
	}
}

// noteSkippedPools names the pools that exist although their files are taken for something else.
func (s *session) noteSkippedPools(selection poolfiles.Selection) error {
	paths := map[string]string{}
	for _, skipped := range selection.Skipped {
		if skipped.LooksLikeOtherKind {
			paths[skipped.Pool()] = skipped.Path
		}
	}
	if len(paths) == 0 {
		return nil
	}
	pools, _, err := s.poolsWithoutFile(selection)
	for _, pool := range pools {
		if path, ok := paths[pool.GetName()]; ok {
			s.note("Warning: pool %q stays as it is, since %q is skipped. If that is userData, add its name to %s, after a `!`.",
				pool.GetName(), path, poolfiles.IgnoreFile)
		}
	}
	return err
}
