package cli

import (
	"strings"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/internal/parallel"
	"github.com/bootstore/bootstore/internal/userdata"
)

// absentSide stands for a pool that does not exist, as in git's diffs.
var absentSide = diffSide{name: "/dev/null"}

// diffOfApply shows the lines that a plan changes. Checked has the server's preview of each of its writes.
func (s *session) diffOfApply(plan applyPlan, checked []*bootstorev1.Pool, isExact bool) (string, error) {
	progress := s.startProgress()
	defer progress.clear()
	progress.show("Comparing %d pools", len(checked)+len(plan.deletions))
	changes := make([]string, len(checked))
	err := parallel.Each(len(checked), func(i int) (err error) {
		file := diffSide{name: formatCell(plan.files[i].Path), data: plan.writes[i].GetUserData()}
		changes[i], err = s.diffOfWrite(checked[i], file, isExact)
		return err
	})
	if err != nil {
		return "", err
	}
	deletions := make([]string, len(plan.deletions))
	err = parallel.Each(len(deletions), func(i int) error {
		stored, err := s.revisionSide(plan.deletions[i].GetName(), plan.deletions[i].GetRevision())
		if err != nil {
			return err
		}
		deletions[i] = readableDiff(stored, absentSide)
		return nil
	})
	return strings.Join(append(changes, deletions...), ""), err
}

func (s *session) diffOfWrite(preview *bootstorev1.Pool, file diffSide, isExact bool) (string, error) {
	if preview.GetUnchanged() {
		return "", nil
	}
	if !isExact && wasCleaned(preview) {
		cleaned, err := userdata.Clean(file.data)
		if err != nil {
			return "", err
		}
		file.data = cleaned.Data
	}
	if preview.GetPreviousRevision() == 0 {
		return readableDiff(absentSide, file), nil
	}
	stored, err := s.revisionSide(preview.GetName(), preview.GetPreviousRevision())
	if err != nil {
		return "", err
	}
	return readableDiff(stored, file), nil
}
