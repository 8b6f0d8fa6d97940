package cli

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/internal/digest"
	"github.com/bootstore/bootstore/internal/parallel"
)

var digestStart = regexp.MustCompile(`^(?i)(sha256:)?[0-9a-f]{4,64}$`)

// resolveDigest returns the whole digest that text stands for. A short one must match the content of exactly
// one of the cluster's revisions. "sha256:" may be left out.
func (s *session) resolveDigest(text string) (string, error) {
	if !digestStart.MatchString(text) {
		return "", fmt.Errorf("%.80q is not a digest: give sha256: and 4 to 64 hex digits", text)
	}
	prefix := "sha256:" + strings.TrimPrefix(strings.ToLower(text), "sha256:")
	if _, err := digest.Parse(prefix); err == nil {
		return prefix, nil
	}
	pools, err := s.Pools(s.ctx, s.cluster)
	if err != nil {
		return "", err
	}
	matchesByPool := make([][]string, len(pools))
	err = parallel.Each(len(pools), func(i int) error {
		digests, err := s.digestsOf(pools[i])
		for _, candidate := range digests {
			if strings.HasPrefix(candidate, prefix) {
				matchesByPool[i] = append(matchesByPool[i], candidate)
			}
		}
		return err
	})
	if err != nil {
		return "", err
	}
	matches := slices.Concat(matchesByPool...)
	slices.Sort(matches)
	matches = slices.Compact(matches)
	switch len(matches) {
	case 0:
		return "", status.Errorf(codes.NotFound,
			"no revision in cluster %q has a digest that starts with %s; other content needs its whole digest", s.cluster, prefix)
	case 1:
		return matches[0], nil
	default:
		return "", fmt.Errorf("%s is ambiguous: it is the start of %s", prefix, strings.Join(matches, " and "))
	}
}

// digestsOf returns the digests of a pool's revisions.
func (s *session) digestsOf(pool *bootstorev1.Pool) ([]string, error) {
	if pool.GetRevision() == 1 && pool.GetRollout() == nil {
		return []string{pool.GetDigest()}, nil
	}
	revisions, err := s.Revisions(s.ctx, s.cluster, pool.GetName())
	if status.Code(err) == codes.NotFound { // It has just been deleted.
		return nil, nil
	}
	digests := make([]string, len(revisions))
	for i, revision := range revisions {
		digests[i] = revision.GetDigest()
	}
	return digests, err
}
