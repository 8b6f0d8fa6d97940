package cli

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/structpb"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/internal/program"
	"github.com/bootstore/bootstore/internal/userdata"
)

func (l Local) diff() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff POOL [FROM [TO]]",
		Short: "Compare two revisions, or a revision and a file",
		Args:  argsBetween(1, 3),
		Long: "Compare two revisions, or a revision and a file.\n\n" +
			"TO is by default the current revision, and FROM the one before it. " +
			"With --file, FROM is by default the current revision, " +
			"and the file is cleaned as `put` would clean it.\n\n" +
			"Files that are embedded as base64, with or without gzip, are decoded and compared line by line.",
	}
	raw := cmd.Flags().Bool("raw", false, "neither decode embedded files nor clean the file, so that patch can apply the output")
	file := cmd.Flags().StringP("file", "f", "", "compare with this file, or - for standard input")
	exitCode := cmd.Flags().Bool("exit-code", false, "exit with 1 if the two differ, and with 2 for an error")
	program.MarkQuestion(cmd.Flags(), "exit-code")
	return l.command(cmd, onePool, func(s *session) error {
		from, to, err := s.diffSides(*file)
		if err != nil {
			return err
		}
		if *file != "" && !*raw && !bytes.Equal(from.data, to.data) {
			to = s.asStored(to)
		}
		compare := readableDiff
		if *raw {
			compare = unifiedDiff
		}
		text := compare(from, to)
		if err := s.printDiff(from, to, text); err != nil {
			return err
		}
		if *exitCode && text != "" {
			return program.NegativeAnswer{}
		}
		return nil
	})
}

func (s *session) printDiff(from, to diffSide, text string) error {
	if !s.json {
		return s.writeDiff(text)
	}
	return s.print(&structpb.Struct{Fields: map[string]*structpb.Value{
		"from": structpb.NewStringValue(from.name),
		"to":   structpb.NewStringValue(to.name),
		"diff": structpb.NewStringValue(text),
	}})
}

// asStored returns a file as a write would store it. One that would be refused stays as it is.
func (s *session) asStored(file diffSide) diffSide {
	cleaned, err := userdata.Clean(file.data)
	if err != nil {
		return file
	}
	for _, change := range cleaned.Changes {
		s.note("Before comparing, as a write would: %s.", change)
	}
	file.data = cleaned.Data
	return file
}

// diffSides loads what the arguments FROM and TO, or FROM and a file, stand for.
func (s *session) diffSides(file string) (from, to diffSide, err error) {
	var revisions [2]uint32 // 0 stands for an argument that was left out.
	for i, arg := range s.args[1:] {
		revisions[i], err = parseRevision(arg)
		if err != nil {
			return from, to, fmt.Errorf("%w. To compare with a file, use --file", err)
		}
	}
	fromRevision, toRevision := revisions[0], revisions[1]

	if file != "" {
		if toRevision != 0 {
			return from, to, errors.New("--file takes the place of TO")
		}
		to.name = formatCell(file)
		to.data, err = readPayload(s.cmd, file)
	} else {
		to, err = s.revisionSide(s.poolName(), toRevision)
	}
	if err != nil {
		return from, to, err
	}

	if file == "" && fromRevision == 0 {
		fromRevision, err = s.revisionBefore(to.revision)
		if err != nil {
			return from, to, err
		}
	}
	from, err = s.revisionSide(s.poolName(), fromRevision)
	return from, to, err
}

// revisionBefore returns the revision before the current one. Deletions and restores leave gaps in the numbers.
func (s *session) revisionBefore(current uint32) (uint32, error) {
	// The page has room for a candidate, which may come before or after the current revision.
	page, err := s.ListRevisions(s.ctx, &bootstorev1.ListRevisionsRequest{Cluster: s.cluster, Pool: s.poolName(), PageSize: 3})
	if err != nil {
		return 0, err
	}
	for _, revision := range page.GetRevisions() {
		if revision.GetRevision() < current && !revision.GetCandidate() {
			return revision.GetRevision(), nil
		}
	}
	return 0, fmt.Errorf("pool %q has only one revision", s.poolName())
}

// revisionSide loads a revision, or the current one for 0.
func (s *session) revisionSide(pool string, revision uint32) (diffSide, error) {
	content, err := s.getUserData(pool, revision)
	if err != nil {
		return diffSide{}, err
	}
	return diffSide{
		name:     fmt.Sprintf("%s@%d", pool, content.GetRevision()),
		revision: content.GetRevision(),
		data:     content.GetUserData(),
	}, nil
}
