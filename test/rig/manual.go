package rig

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// CodeBlocks returns the blocks of code in one language under a second-level heading of a page in docs/.
func CodeBlocks(t testing.TB, page, heading, language string) []string {
	t.Helper()
	_, section, _ := strings.Cut(ReadFile(t, Path("docs", page)), "\n## "+heading+"\n")
	section, _, _ = strings.Cut(section, "\n## ")
	var blocks []string
	for _, match := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(section, -1) {
		blocks = append(blocks, match[1])
	}
	require.NotEmpty(t, blocks, "%s has no %s under %q", page, language, heading)
	return blocks
}

// Shell returns a script that stops at its first failure, and whose `bootstore` talks to the server.
func (s *Server) Shell(dir, script string) Command {
	path := "PATH=" + filepath.Dir(s.Path) + string(os.PathListSeparator) + os.Getenv("PATH")
	return Command{Args: []string{"sh", "-ec", script}, Env: append(s.CLI().Env, path), Dir: dir}
}
