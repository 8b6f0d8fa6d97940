package cli

import (
	"fmt"
	"slices"

	"github.com/bootstore/bootstore/internal/spelling"
)

// noteNewCluster says that the session's cluster is new, after a verb such as "Created".
// If its name may be a mistyped one, it names the cluster that was probably meant.
func (s *session) noteNewCluster(verb string) {
	// Without the list, only the hint is missing.
	clusters, _ := s.Clusters(s.ctx)
	others := slices.DeleteFunc(namesOf(clusters), func(name string) bool { return name == s.cluster })
	maxMistakes := min(2, len(s.cluster)/2)
	hint := ""
	if near := spelling.Nearest(s.cluster, others, maxMistakes); near != "" {
		hint = fmt.Sprintf(" Did you mean %q?", near)
	}
	s.note("%s cluster %q.%s", verb, s.cluster, hint)
}
