package cli

import (
	"fmt"
	"slices"

	"google.golang.org/grpc/status"

	"github.com/bootstore/bootstore/internal/spelling"
)

// noteNewCluster says that the session's cluster is new, after a verb such as "Created".
// If its name may be a mistyped one, it names the cluster that was probably meant.
func (s *session) noteNewCluster(verb string) {
	s.note("%s cluster %q.%s", verb, s.cluster, s.suggestCluster())
}

// explainMissingCluster adds the cluster that was probably meant to the error that there is no such cluster.
func (s *session) explainMissingCluster(err error) error {
	if status.Convert(err).Message() != fmt.Sprintf("there is no cluster %q", s.cluster) {
		return err
	}
	if hint := s.suggestCluster(); hint != "" {
		return fmt.Errorf("%w.%s", err, hint)
	}
	return err
}

// suggestCluster returns a space and a question if another cluster has nearly the session's name, or else "".
func (s *session) suggestCluster() string {
	clusters, _ := s.Clusters(s.ctx) // Without the list, only the hint is missing.
	others := slices.DeleteFunc(namesOf(clusters), func(name string) bool { return name == s.cluster })
	maxMistakes := min(2, len(s.cluster)/2)
	near := spelling.Nearest(s.cluster, others, maxMistakes)
	if near == "" {
		return ""
	}
	return fmt.Sprintf(" Did you mean %q?", near)
}
