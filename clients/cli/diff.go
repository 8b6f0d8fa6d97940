package cli

import (
	"bytes"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"
	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/structpb"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
)

func (l Local) diff() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff POOL [FROM [TO]]",
		Short: "Compare two revisions, or a revision and a file",
		Args:  argsBetween(1, 3),
		Long: "Compare two revisions, or a revision and a file.\n\n" +
			"TO is by default the current revision, and FROM the one before it. " +
			"With --file, FROM is by default the current revision.\n\n" +
			"Files that are embedded as base64, with or without gzip, are decoded and compared line by line.",
	}
	raw := cmd.Flags().Bool("raw", false, "do not decode embedded files, so that patch can apply the output")
	file := cmd.Flags().StringP("file", "f", "", "compare with this file, or - for standard input")
	return l.command(cmd, onePool, func(s *session) error {
		from, to, err := s.diffSides(*file)
		if err != nil {
			return err
		}
		var text string
		if !*raw {
			text = unifiedDiff(from.decoded(), to.decoded())
		}
		if text == "" { // The same files may be encoded in two ways.
			text = unifiedDiff(from, to)
		}
		reply := &structpb.Struct{Fields: map[string]*structpb.Value{
			"from": structpb.NewStringValue(from.name),
			"to":   structpb.NewStringValue(to.name),
			"diff": structpb.NewStringValue(text),
		}}
		return s.printRaw(reply, []byte(text))
	})
}

// diffSide is one of the two things that are compared: a revision or a file.
type diffSide struct {
	name     string
	revision uint32
	data     []byte
}

func (side diffSide) decoded() diffSide {
	side.data = decodeEmbeddedFiles(side.data)
	return side
}

// diffSides loads what the arguments FROM and TO, or FROM and a file, stand for.
func (s *session) diffSides(file string) (from, to diffSide, err error) {
	var revisions [2]uint32 // 0 stands for an argument that was left out.
	for i, arg := range s.args[1:] {
		revisions[i], err = parseRevision(arg)
		if err != nil {
			return from, to, err
		}
	}
	fromRevision, toRevision := revisions[0], revisions[1]

	if file != "" {
		if toRevision != 0 {
			return from, to, errors.New("--file takes the place of TO")
		}
		to.name = file
		to.data, err = readPayload(s.cmd, file)
	} else {
		to, err = s.revisionSide(toRevision)
	}
	if err != nil {
		return from, to, err
	}

	if file == "" && fromRevision == 0 {
		fromRevision, err = s.previousRevision()
		if err != nil {
			return from, to, err
		}
	}
	from, err = s.revisionSide(fromRevision)
	return from, to, err
}

// previousRevision returns the revision before the current one. Deletions and restores leave gaps in the numbers.
func (s *session) previousRevision() (uint32, error) {
	page, err := s.ListRevisions(s.ctx, &bootstorev1.ListRevisionsRequest{Cluster: s.cluster, Pool: s.poolName(), PageSize: 2})
	if err != nil {
		return 0, err
	}
	if len(page.GetRevisions()) < 2 {
		return 0, fmt.Errorf("pool %q has only one revision", s.poolName())
	}
	return page.GetRevisions()[1].GetRevision(), nil
}

// revisionSide loads a revision, or the current one for 0.
func (s *session) revisionSide(revision uint32) (diffSide, error) {
	content, err := s.getUserData(revision)
	if err != nil {
		return diffSide{}, err
	}
	return diffSide{
		name:     fmt.Sprintf("%s@%d", s.poolName(), content.GetRevision()),
		revision: content.GetRevision(),
		data:     content.GetUserData(),
	}, nil
}

func unifiedDiff(from, to diffSide) string {
	switch {
	case bytes.Equal(from.data, to.data):
		return ""
	case !utf8.Valid(from.data) || !utf8.Valid(to.data):
		return fmt.Sprintf("Binary content of %s and %s differs\n", from.name, to.name)
	default:
		return udiff.Unified(from.name, to.name, string(from.data), string(to.data))
	}
}
