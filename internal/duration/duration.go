// Package duration reads and writes durations as people type them: as Go does, and also in days and weeks.
package duration

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"time"
)

const day = 24 * time.Hour

var daysOrWeeks = regexp.MustCompile(`[0-9.]+[dw]`)

// Parse is time.ParseDuration with the units d, of 24 hours, and w, of 7 days.
func Parse(text string) (time.Duration, error) {
	parsed, err := time.ParseDuration(daysOrWeeks.ReplaceAllStringFunc(text, inHours))
	if err != nil {
		return 0, errors.New("not a duration such as 90s, 15m, 1h30m, 7d or 2w, of at most 290 years")
	}
	return parsed, nil
}

// inHours turns "2d" into "48h". It leaves a malformed number as it is.
func inHours(text string) string {
	unitAt := len(text) - 1
	days, err := strconv.ParseFloat(text[:unitAt], 64)
	if err != nil {
		return text
	}
	if text[unitAt] == 'w' {
		days *= 7
	}
	return strconv.FormatFloat(days*24, 'f', -1, 64) + "h"
}

// Format writes what Parse reads, in days if they are whole.
func Format(d time.Duration) string {
	if d != 0 && d%day == 0 {
		return fmt.Sprintf("%dd", d/day)
	}
	return d.String()
}
