package cli

import (
	"slices"
	"strings"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
)

// writtenTable shows what a write did to each pool.
func writtenTable(pools ...*bootstorev1.Pool) []row {
	header := row{"POOL", "REVISION", "DIGEST", "SIZE", "FORMAT", "RESULT"}
	return table(header, pools, func(p *bootstorev1.Pool) row {
		result := "new revision"
		if p.GetUnchanged() {
			result = "unchanged"
		}
		return writtenRow(p, strings.Join(append([]string{result}, p.GetChanges()...), "; "))
	})
}

func writtenRow(p *bootstorev1.Pool, result string) row {
	return row{p.GetName(), p.GetRevision(), shortDigest(p.GetDigest()), formatSize(p.GetSize()), p.GetFormat(), result}
}

// noteWrite says so if a write has created the cluster, or has made no revision for its note.
func (s *session) noteWrite(note string, pools ...*bootstorev1.Pool) {
	if slices.ContainsFunc(pools, (*bootstorev1.Pool).GetCreatedCluster) {
		s.noteNewCluster("Created")
	}
	if note != "" && !slices.ContainsFunc(pools, isChanged) {
		s.note("Nothing has changed, so the note was not stored.")
	}
}

// notePinnedStubs says so if a write has left pinned stubs behind. Gardener's reconciler replaces its own.
func (s *session) notePinnedStubs(pool *bootstorev1.Pool) {
	if pool.GetPreviousRevision() == 0 || pool.GetSource() != nil {
		return
	}
	s.note("Pinned stubs and links go on serving revision %d, or the earlier one that they were made for.\n"+
		"Replace them with `bootstore stub -c %s %s`. With --follow, the new stub also gets later changes.",
		pool.GetPreviousRevision(), s.cluster, s.poolName())
}

// noteChanges shows the repairs of a write whose table has no place for them.
func (s *session) noteChanges(pool *bootstorev1.Pool) {
	for _, change := range pool.GetChanges() {
		s.note("Repaired: %s", formatCell(change))
	}
}

// noteWarnings shows the warnings in the reply to a write.
func (s *session) noteWarnings(pools ...*bootstorev1.Pool) {
	for _, pool := range pools {
		for _, warning := range pool.GetWarnings() {
			s.note("Warning: pool %q: %s", pool.GetName(), formatCell(warning))
		}
	}
}

func isChanged(pool *bootstorev1.Pool) bool { return !pool.GetUnchanged() }
