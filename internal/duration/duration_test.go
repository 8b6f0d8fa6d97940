package duration_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bootstore/bootstore/internal/duration"
)

func TestDurationsMayHaveDaysAndWeeks(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"0":        0,
		"1.5h":     90 * time.Minute,
		"250ms":    250 * time.Millisecond,
		"7d":       168 * time.Hour,
		"2w":       336 * time.Hour,
		"1.5d":     36 * time.Hour,
		"1w1d1h1s": 193*time.Hour + time.Second,
		"-1d":      -24 * time.Hour,
	} {
		got, err := duration.Parse(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, got, text)
		again, err := duration.Parse(duration.Format(got))
		require.NoError(t, err, text)
		assert.Equal(t, want, again, text)
	}
	for _, text := range []string{"", "7", "d", "7days", "7 d", "1.2.3d", "1e3d", "1y", "99999w"} {
		_, err := duration.Parse(text)
		require.ErrorContains(t, err, "7d or 2w", text)
	}
}
