package cli

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"
)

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

func formatSwitch(isOn bool) string {
	if isOn {
		return "on"
	}
	return "off"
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

func namesOf[T interface{ GetName() string }](items []T) []string {
	names := make([]string, len(items))
	for i, item := range items {
		names[i] = item.GetName()
	}
	return names
}
