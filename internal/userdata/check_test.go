package userdata_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/bootstore/bootstore/internal/errdefs"
	"github.com/bootstore/bootstore/internal/userdata"
	"github.com/bootstore/bootstore/test/fleet"
)

var allCases = []map[string]checkCase{cloudInitCases, shellCases, ignitionCases}

func TestEachPayloadGetsItsVerdict(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	for _, cases := range allCases {
		for name, c := range cases {
			t.Run(name, func(t *testing.T) {
				cleaned, err := userdata.Clean([]byte(c.payload))
				assert.NotContains(t, fmt.Sprint(err, cleaned.Warnings), "hunter2")
				if c.refusal != "" {
					require.ErrorIs(t, err, errdefs.Invalid)
					require.ErrorContains(t, err, c.refusal)
					return
				}
				require.NoError(t, err)
				if c.warning == "" {
					require.Empty(t, cleaned.Warnings)
					return
				}
				require.Len(t, cleaned.Warnings, 1)
				assert.Contains(t, cleaned.Warnings[0], c.warning)
			})
		}
	}
}

func TestFindingsJudgeTheExactBytes(t *testing.T) {
	for payload, finding := range map[string]string{
		brokenConfig:          "line 3: broken YAML",
		"\ufeff" + goodScript: "byte order mark",
		"\n" + goodScript:     "very first bytes",
		bashStart + "fi":      "line 2: broken shell",
	} {
		findings, err := new(userdata.Checker).Findings([]byte(payload), nil)
		require.NoError(t, err)
		require.Len(t, findings, 1)
		assert.Contains(t, findings[0], finding)
	}
}

func TestFleetsGetNoFindings(t *testing.T) {
	for _, shape := range fleet.Shapes {
		cleaned, err := userdata.Clean(fleet.New(shape, 1, 1)[0].Data)
		require.NoError(t, err, shape)
		assert.Empty(t, cleaned.Warnings, shape)
	}
}

func TestAGoodPayloadDoesNotVouchForTheNextOfItsBatch(t *testing.T) {
	var checker userdata.Checker
	for range 2 {
		for _, pair := range [][2]string{
			{ignitionWithSource("data:;base64,aGk="), ignitionWithSource("data:;base64,aGk")},
			{ignitionWithAuthorities("aGk=", "aG8="), ignitionWithAuthorities("aGk=", "aGk=")},
		} {
			_, err := checker.Clean([]byte(pair[0]), nil)
			require.NoError(t, err)
			_, err = checker.Clean([]byte(pair[1]), nil)
			require.ErrorIs(t, err, errdefs.Invalid)
		}
		cleaned, err := checker.Clean([]byte(bashStart+"if a\n\x00"), nil)
		require.NoError(t, err)
		assert.Empty(t, cleaned.Warnings, "the binary rest is not judged")
		cleaned, err = checker.Clean([]byte(bashStart+"if a\n"), nil)
		require.NoError(t, err)
		assert.Len(t, cleaned.Warnings, 1)
	}
}

func TestOnlyTheFirstFindingsAreSpelledOut(t *testing.T) {
	cleaned, err := userdata.Clean([]byte(configStart + "runcmd:\n" + strings.Repeat("- a: b\n", 1000)))
	require.NoError(t, err)
	require.Len(t, cleaned.Warnings, 11)
	assert.Equal(t, "and 990 more", cleaned.Warnings[10])
}

func nestedMessage(depth int) string {
	text := "MIME-Version: 1.0\n"
	for i := range depth {
		text += fmt.Sprintf("Content-Type: multipart/mixed; boundary=b%d\n\n--b%[1]d\n", i)
	}
	return text + "\n" + brokenConfig
}

// Each payload has a fault behind the limit, which the check must not reach.
func TestAPayloadPastALimitIsAcceptedUnchecked(t *testing.T) {
	const fault = `"passwd": 1`
	for name, c := range map[string]checkCase{
		"deep shell":       {payload: bashStart + strings.Repeat("$(", 5000)},
		"a long command":   {payload: bashStart + "{ " + strings.Repeat("a;", 110_000)},
		"a long pipeline":  {payload: bashStart + strings.Repeat("a|", 20_000)},
		"many expressions": {payload: jinjaStart + strings.Repeat("{{", 200_001), warning: "200000 expressions"},
		"deep MIME":        {payload: nestedMessage(9), warning: "nested more than 8 deep"},
		"many parts":       {payload: mimeStart + strings.Repeat("--b\n", 10_001) + brokenConfig, warning: "10000 parts"},
		"much gzip": {
			payload: gzipped(brokenConfig) + strings.Repeat(gzipped(strings.Repeat(" ", 1<<20)), 16),
			warning: "16 MiB",
		},
		"YAML in gzip": {payload: gzipped(brokenConfig + strings.Repeat(",", 200_001)), warning: "more than 200000"},
		"deep JSON": {
			payload: ignitionWith(`"a":` + strings.Repeat("[", 200) + strings.Repeat("]", 200) + "," + fault),
			warning: "100 levels",
		},
		"many values":     {payload: ignitionWith(strings.Repeat(`"a":1,`, 10_000) + fault), warning: "10000 values"},
		"many unit lines": {payload: ignitionWithUnit("[a]b" + strings.Repeat(`\n`, 100_001)), warning: "100000 escapes"},
		"many links": {
			payload: ignitionWith(`"storage":{"links":[` + strings.Repeat("{},", 300) + "{}]}"),
			warning: "links",
		},
	} {
		cleaned, err := userdata.Clean([]byte(c.payload))
		require.NoError(t, err, name)
		if c.warning == "" {
			assert.Empty(t, cleaned.Warnings, name)
			continue
		}
		require.Len(t, cleaned.Warnings, 1, name)
		assert.Contains(t, cleaned.Warnings[0], "not checked", name)
		assert.Contains(t, cleaned.Warnings[0], c.warning, name)
	}
}

func TestAliasesAreCheckedOnce(t *testing.T) {
	cleaned, err := userdata.Clean([]byte(archiveStart + "- &a \"#!/bin/sh\\nfi\"\n- *a\n- content: *a\n- content: *a\n"))
	require.NoError(t, err)
	assert.Len(t, cleaned.Warnings, 1)
}

func TestACheckAsksForMemoryBeforeItTakesIt(t *testing.T) {
	const granted = 1 << 20
	errNoRoom := errors.New("no room")
	reserve := func(bytes int64) error {
		if bytes > granted {
			return errNoRoom
		}
		return nil
	}
	for name, payload := range map[string]string{
		"gzip in a part": messageOf(base64PartOf("application/gzip", gzipped(strings.Repeat(" ", 2*granted)))),
		"YAML":           configStart + strings.Repeat("a:\n", 20_000),
		"shell":          bashStart + strings.Repeat("a|", 20_000),
		"Ignition":       ignitionWith(`"storage":{"links":[` + strings.Repeat("{},", 200) + "{}]}"),
	} {
		_, err := new(userdata.Checker).Clean([]byte(payload), reserve)
		require.ErrorIs(t, err, errNoRoom, name)
		_, err = new(userdata.Checker).Findings([]byte(payload), reserve)
		require.ErrorIs(t, err, errNoRoom, name)
	}
}

// BenchmarkCheck gives the time for one pool of a batch.
func BenchmarkCheck(b *testing.B) {
	for _, shape := range fleet.Shapes {
		pools := fleet.New(shape, 1000, 1)
		b.Run(string(shape), func(b *testing.B) {
			b.ReportAllocs()
			var checker userdata.Checker
			for i := 0; b.Loop(); i++ {
				_, err := checker.Clean(pools[i%len(pools)].Data, nil)
				require.NoError(b, err)
			}
		})
	}
}
