package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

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
	_ = table.Flush() // a buffer takes every write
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

// formatCell renders a value. Text that could steer a terminal is quoted.
func formatCell(value any) string {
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

// table returns the header, followed by a row for each item.
func table[T any](header row, items []T, render func(T) row) []row {
	rows := []row{header}
	for _, item := range items {
		rows = append(rows, render(item))
	}
	return rows
}

// formatSize renders a number of bytes, such as "1.5 KiB".
func formatSize[N uint32 | uint64 | int](bytes N) string {
	if bytes < 1024 {
		return fmt.Sprintf("%d B", bytes)
	}
	units := []string{"KiB", "MiB", "GiB", "TiB"}
	value := float64(bytes) / 1024
	unit := 0
	for value >= 1024 && unit < len(units)-1 {
		value /= 1024
		unit++
	}
	return fmt.Sprintf("%.1f %s", value, units[unit])
}

// sortedPairs returns a map as sorted KEY=VALUE texts.
func sortedPairs(values map[string]string) []string {
	var texts []string
	for _, key := range slices.Sorted(maps.Keys(values)) {
		texts = append(texts, key+"="+values[key])
	}
	return texts
}

// shortDigest keeps the first twelve hex digits.
func shortDigest(digest string) string { return digest[:min(len(digest), len("sha256:")+12)] }

// enumWord turns an enum's name, such as ROLE_READ or BOOT_STATE_FAILED, into what a person types.
func enumWord(name fmt.Stringer) string {
	_, rest, _ := strings.Cut(name.String(), "_")
	rest = strings.TrimPrefix(rest, "STATE_")
	return strings.ReplaceAll(strings.ToLower(rest), "_", "-")
}

// printRaw writes reply with -o json, and otherwise exactly data.
func (s *session) printRaw(reply proto.Message, data []byte) error {
	if s.json {
		return s.printJSON(reply, true)
	}
	return s.write(data)
}
