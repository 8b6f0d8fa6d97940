package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"text/tabwriter"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/bootstore/bootstore/internal/visible"
)

// row is one line of a table. Its values are rendered by formatCell.
type row []any

// print writes reply as the REST API would with -o json, and otherwise rows as a table.
func (s *session) print(reply proto.Message, rows ...row) error {
	if s.json {
		return s.printJSON(reply, true)
	}
	var text bytes.Buffer
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, cells := range rows {
		texts := make([]string, len(cells))
		for i, value := range cells {
			texts[i] = formatCell(value)
		}
		fmt.Fprintln(table, strings.Join(texts, "\t"))
	}
	_ = table.Flush() // A buffer takes every write.
	return s.write(text.Bytes())
}

func (s *session) printJSON(reply proto.Message, indent bool) error {
	encoded, err := encodeReply(reply)
	if err != nil {
		return err
	}
	return s.writeJSON(encoded, indent)
}

func encodeReply(reply proto.Message) ([]byte, error) {
	encoded, err := protojson.MarshalOptions{EmitDefaultValues: true}.Marshal(reply)
	if err != nil {
		return nil, fmt.Errorf("encoding the reply: %w", err)
	}
	return encoded, nil
}

func (s *session) writeJSON(encoded []byte, indent bool) (err error) {
	// protojson varies its spacing on purpose.
	var text bytes.Buffer
	if indent {
		err = json.Indent(&text, encoded, "", "  ")
	} else {
		err = json.Compact(&text, encoded)
	}
	if err != nil {
		return fmt.Errorf("encoding the reply: %w", err)
	}
	return s.write(append(visible.JSON(text.Bytes()), '\n'))
}

func (s *session) write(data []byte) error {
	_, err := s.cmd.OutOrStdout().Write(data)
	return err
}

// note tells a person something on standard error, where scripts do not look.
func (s *session) note(format string, args ...any) { s.cmd.PrintErrf(format+"\n", args...) }

// table returns the header, followed by a row for each item.
func table[T any](header row, items []T, render func(T) row) []row {
	rows := []row{header}
	for _, item := range items {
		rows = append(rows, render(item))
	}
	return rows
}

// printRaw writes reply with -o json, and otherwise exactly data.
func (s *session) printRaw(reply proto.Message, data []byte) error {
	if s.json {
		return s.printJSON(reply, true)
	}
	return s.write(data)
}
