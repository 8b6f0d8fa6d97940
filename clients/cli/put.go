package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/durationpb"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/internal/limits"
	"github.com/bootstore/bootstore/internal/names"
	"github.com/bootstore/bootstore/internal/program"
)

const (
	exactHelp = "store the bytes as they are, neither cleaned nor checked"
	forceHelp = "store content even if the pool's following stubs could not boot it"
	noteHelp  = "one line about the change, which the history shows"
)

func (l Local) put() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "put POOL [FILE]",
		Short: "Set a pool's userData from a file or standard input",
		Args:  argsBetween(1, 2),
	}
	exact := cmd.Flags().Bool("exact", false, exactHelp)
	force := cmd.Flags().Bool("force", false, forceHelp)
	canary := cmd.Flags().Uint32("canary", 0, "try the content first on this many machines with a following stub")
	canaryTimeout := cmd.Flags().Duration("canary-timeout", 0, "how long each of them may stay silent (default 30m)")
	wait := cmd.Flags().Bool("wait", false, "with --canary: "+waitHelp)
	program.MarkQuestion(cmd.Flags(), "wait")
	note := cmd.Flags().StringP("note", "m", "", noteHelp)
	expectedRevision := addIfRevisionFlag(cmd)
	return l.command(cmd, onePool, func(s *session) error {
		// A script's "--canary 0" must not send the content to every machine.
		if *canary == 0 && slices.ContainsFunc([]string{"canary", "canary-timeout", "wait"}, cmd.Flags().Changed) {
			return errors.New("a rollout needs --canary N, with at least 1 machine")
		}
		if err := names.Check("pool", s.poolName()); err != nil {
			return fmt.Errorf("%w. The pool comes before the file: %s", err, cmd.UseLine())
		}
		path := "-"
		if len(s.args) == 2 {
			path = s.args[1]
		} else if isTerminal(cmd.InOrStdin()) {
			return errors.New("name a file, or pipe the content in")
		}
		data, err := readPayload(cmd, path)
		if err != nil {
			return err
		}
		request := &bootstorev1.PutUserDataRequest{
			Cluster:          s.cluster,
			Pool:             s.poolName(),
			UserData:         data,
			Exact:            *exact,
			Force:            *force,
			Canary:           *canary,
			Note:             *note,
			ExpectedRevision: expectedRevision(),
		}
		if cmd.Flags().Changed("canary-timeout") {
			request.CanaryTimeout = durationpb.New(*canaryTimeout)
		}
		pool, err := s.PutUserData(s.ctx, request)
		if err != nil {
			return err
		}
		s.noteWarnings(pool)
		s.noteWrite(*note, pool)
		if *canary != 0 {
			s.noteChanges(pool)
		}
		s.notePinnedStubs(pool)
		// Content that is current already begins no rollout.
		if *canary == 0 || !hasRunningRollout(pool) {
			return s.print(pool, writtenTable(pool)...)
		}
		if *wait {
			return s.waitForRollout(pool.GetRollout().GetRevision())
		}
		return s.printRollout(pool)
	})
}

// noteWrite says so if a write has created the cluster, or has made no revision for its note.
func (s *session) noteWrite(note string, pools ...*bootstorev1.Pool) {
	if slices.ContainsFunc(pools, (*bootstorev1.Pool).GetCreatedCluster) {
		s.noteNewCluster("Created")
	}
	if note != "" && !slices.ContainsFunc(pools, isChanged) {
		s.note("Nothing has changed, so the note was not stored.")
	}
}

// notePinnedStubs says so if a write has left pinned stubs behind. Gardener's reconciler replaces its own.
func (s *session) notePinnedStubs(pool *bootstorev1.Pool) {
	if pool.GetPreviousRevision() == 0 || pool.GetSource() != nil {
		return
	}
	s.note("Pinned stubs and links go on serving revision %d, or the earlier one that they were made for.\n"+
		"Replace them with `bootstore stub -c %s %s`. With --follow, the new stub also gets later changes.",
		pool.GetPreviousRevision(), s.cluster, s.poolName())
}

// readPayload reads a file, or standard input for "-".
func readPayload(cmd *cobra.Command, path string) ([]byte, error) {
	var data bytes.Buffer
	input := cmd.InOrStdin()
	name := "standard input"
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		info, err := file.Stat()
		if err != nil {
			return nil, err
		}
		if info.IsDir() {
			return nil, fmt.Errorf("%q is a folder: name a file, or see `bootstore apply --help`", path)
		}
		data.Grow(int(min(info.Size(), limits.Payload)) + bytes.MinRead)
		input = file
		name = formatCell(path)
	}
	_, err := data.ReadFrom(io.LimitReader(input, limits.Payload+1))
	if data.Len() > limits.Payload {
		return nil, fmt.Errorf("%s is past the limit of %d MiB a payload", name, limits.Payload>>20)
	}
	return data.Bytes(), err
}

// noteChanges shows the repairs of a write whose table has no place for them.
func (s *session) noteChanges(pool *bootstorev1.Pool) {
	for _, change := range pool.GetChanges() {
		s.note("Repaired: %s", formatCell(change))
	}
}

// noteWarnings shows the warnings in the reply to a write.
func (s *session) noteWarnings(pools ...*bootstorev1.Pool) {
	for _, pool := range pools {
		for _, warning := range pool.GetWarnings() {
			s.note("Warning: pool %q: %s", pool.GetName(), formatCell(warning))
		}
	}
}

// writtenTable shows what a write did to each pool.
func writtenTable(pools ...*bootstorev1.Pool) []row {
	header := row{"POOL", "REVISION", "DIGEST", "SIZE", "FORMAT", "RESULT"}
	return table(header, pools, func(p *bootstorev1.Pool) row {
		result := "new revision"
		if p.GetUnchanged() {
			result = "unchanged"
		}
		return writtenRow(p, strings.Join(append([]string{result}, p.GetChanges()...), "; "))
	})
}

func writtenRow(p *bootstorev1.Pool, result string) row {
	return row{p.GetName(), p.GetRevision(), shortDigest(p.GetDigest()), formatSize(p.GetSize()), p.GetFormat(), result}
}
