package cli

import (
	"fmt"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/bootstore/bootstore/internal/spelling"
)

// noteNewCluster says that the session's cluster is new, after a verb such as "Created".
// If its name may be a mistyped one, it names the cluster that was probably meant.
func (s *session) noteNewCluster(verb string) {
	s.note("%s cluster %q.%s", verb, s.cluster, s.suggestCluster())
}

// noteIfNoCluster is for a command that may name a cluster before that exists.
func (s *session) noteIfNoCluster() {
	if s.cluster == "" {
		return
	}
	if _, err := s.getCluster(); status.Code(err) == codes.NotFound {
		s.note("There is no cluster %q yet.%s", s.cluster, s.suggestCluster())
	}
}

// withSuggestion adds the name that was probably meant to the error that there is no such cluster or pool.
func (s *session) withSuggestion(err error) error {
	message := status.Convert(err).Message()
	hint := ""
	switch {
	case message == fmt.Sprintf("there is no cluster %q", s.cluster):
		hint = s.suggestCluster()
	case len(s.args) > 0 && message == fmt.Sprintf("cluster %q has no pool %q", s.cluster, s.poolName()):
		pools, _ := s.Pools(s.ctx, s.cluster) // Without the list, only the hint is missing.
		hint = suggest(s.poolName(), namesOf(pools))
	}
	if hint == "" {
		return err
	}
	return fmt.Errorf("%w.%s", err, hint)
}

func (s *session) suggestCluster() string {
	clusters, _ := s.Clusters(s.ctx) // Without the list, only the hint is missing.
	return suggest(s.cluster, namesOf(clusters))
}

// suggest returns a space and a question if another of the known names is nearly the typed one, or else "".
func suggest(typed string, known []string) string {
	others := slices.DeleteFunc(known, func(name string) bool { return name == typed })
	maxMistakes := min(2, len(typed)/2)
	near := spelling.Nearest(typed, others, maxMistakes)
	if near == "" {
		return ""
	}
	return fmt.Sprintf(" Did you mean %q?", near)
}
