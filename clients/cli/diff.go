package cli

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"
	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/structpb"
)

func (l Local) diff() *cobra.Command {
	cmd := &cobra.Command{
		Use: "diff POOL [FROM [TO]]", Short: "Compare two revisions, or a revision and a file", Args: arguments(1, 3),
		Long: "Compare two revisions, or a revision and a file.\n\nTO is by default the current revision, and FROM the one before it. " +
			"With --file, FROM is by default the current revision.",
	}
	file := cmd.Flags().StringP("file", "f", "", "compare with this file, or - for standard input")
	return l.command(cmd, onePool, func(s *session) error {
		from, to, err := s.sides(*file)
		if err != nil {
			return err
		}
		text := difference(from, to)
		return s.printRaw(&structpb.Struct{Fields: map[string]*structpb.Value{
			"from": structpb.NewStringValue(from.name), "to": structpb.NewStringValue(to.name), "diff": structpb.NewStringValue(text),
		}}, []byte(text))
	})
}

type side struct {
	name     string
	revision uint32
	data     []byte
}

func (s *session) sides(file string) (from, to side, err error) {
	var numbers [2]uint32
	for i, arg := range s.args[1:] {
		if numbers[i], err = parseRevision(arg); err != nil {
			return from, to, err
		}
	}
	switch {
	case file != "" && numbers[1] != 0:
		err = errors.New("--file takes the place of TO")
	case file != "":
		to.name = file
		to.data, err = s.readPayload(file)
	default:
		if to, err = s.side(numbers[1]); err == nil && numbers[0] == 0 {
			if numbers[0] = to.revision - 1; numbers[0] == 0 {
				err = fmt.Errorf("pool %q has only one revision", s.args[0])
			}
		}
	}
	if err == nil {
		from, err = s.side(numbers[0])
	}
	return from, to, err
}

func (s *session) side(revision uint32) (side, error) {
	content, err := s.content(revision)
	return side{s.args[0] + "@" + strconv.Itoa(int(content.GetRevision())), content.GetRevision(), content.GetUserData()}, err
}

func difference(from, to side) string {
	switch {
	case bytes.Equal(from.data, to.data):
		return ""
	case !utf8.Valid(from.data) || !utf8.Valid(to.data):
		return fmt.Sprintf("Binary content of %s and %s differs\n", from.name, to.name)
	default:
		return udiff.Unified(from.name, to.name, string(from.data), string(to.data))
	}
}
