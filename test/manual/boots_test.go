//go:build integration

package manual_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/bootstore/bootstore/test/rig"
)

func TestTheWalkThroughOfBootsRuns(t *testing.T) {
	t.Parallel()
	s := rig.StartServer(t)
	walkThrough, _, _ := strings.Cut(rig.ReadFile(t, rig.Path("docs", "boots.md")), "\n## Boot reports")
	script := ""
	for _, block := range shellBlock.FindAllStringSubmatch(walkThrough, -1) {
		script += block[1]
	}
	path := "PATH=" + filepath.Dir(s.Path) + string(os.PathListSeparator) + os.Getenv("PATH")
	shell := rig.Command{
		Args: []string{"sh", rig.WriteFile(t, "walk-through", script)},
		Env:  append(s.CLI().Env, path),
		Dir:  t.TempDir(),
	}
	result := shell.Run(t)
	assert.Regexp(t, `(?s)version 1\n.*Rollout +aborted\n.*version 1\n.*version 2\n.*Rollout +promoted\n`, result.Stdout)
	assert.Regexp(t, `cpu +\S+ +2 +failed +3 .*\n  \| no disk\n`, result.Stdout)
	assert.Equal(t, 1, strings.Count(result.Stderr, "bootstore: "), result.Stderr)
	assert.Contains(t, result.Stderr, "bootstore: revision 2 was withdrawn")
}
