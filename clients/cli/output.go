package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"
)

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
			texts[i] = cell(value)
		}
		fmt.Fprintln(table, strings.Join(texts, "\t"))
	}
	_ = table.Flush() // a buffer takes every write
	return s.write(text.Bytes())
}

func (s *session) printJSON(reply proto.Message, indent bool) error {
	loose, err := protojson.MarshalOptions{EmitDefaultValues: true}.Marshal(reply)
	if err != nil {
		return fmt.Errorf("encoding the reply: %w", err)
	}
	// protojson varies its spacing on purpose.
	var text bytes.Buffer
	if indent {
		err = json.Indent(&text, loose, "", "  ")
	} else {
		err = json.Compact(&text, loose)
	}
	if err != nil {
		return fmt.Errorf("encoding the reply: %w", err)
	}
	return s.write(append(text.Bytes(), '\n'))
}

func (s *session) write(data []byte) error {
	_, err := s.cmd.OutOrStdout().Write(data)
	return err
}

// note tells a person something on standard error, where scripts do not look.
func (s *session) note(format string, args ...any) { s.cmd.PrintErrf(format+"\n", args...) }

// cell renders a value. Text that could steer a terminal is quoted.
func cell(value any) string {
	if t, ok := value.(*timestamppb.Timestamp); ok {
		if t == nil {
			return "-"
		}
		return t.AsTime().Format(time.RFC3339)
	}
	text := fmt.Sprint(value)
	if strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return strconv.Quote(text)
	}
	if text == "" {
		return "-"
	}
	return text
}

func table[T any](header row, items []T, render func(T) row) []row {
	rows := []row{header}
	for _, item := range items {
		rows = append(rows, render(item))
	}
	return rows
}

func size[N uint32 | uint64 | int](bytes N) string {
	value := float64(bytes)
	if value < 1024 {
		return fmt.Sprintf("%d B", bytes)
	}
	units := "KMGT"
	for value /= 1024; value >= 1024 && len(units) > 1; value /= 1024 {
		units = units[1:]
	}
	return fmt.Sprintf("%.1f %ciB", value, units[0])
}

func shortDigest(digest string) string { return digest[:min(len(digest), len("sha256:")+12)] }

// word turns an enum's name, such as ROLE_READ, into what a person types.
func word(name fmt.Stringer) string {
	_, rest, _ := strings.Cut(name.String(), "_")
	return strings.ReplaceAll(strings.ToLower(rest), "_", "-")
}

// printRaw writes reply with -o json, and otherwise exactly data.
func (s *session) printRaw(reply proto.Message, data []byte) error {
	if s.json {
		return s.printJSON(reply, true)
	}
	return s.write(data)
}
