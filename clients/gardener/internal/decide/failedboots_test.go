package decide

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/timestamppb"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
)

// failures returns a page of the boots that failed at the start, from one position down to another.
func failures(newest, oldest uint64) *bootstorev1.ListBootsResponse {
	page := &bootstorev1.ListBootsResponse{}
	for position := newest; position >= oldest; position-- {
		page.Boots = append(page.Boots, &bootstorev1.Boot{
			Pool: "a", Machine: "m\n\x1b\u202e", Revision: 2, ExitStatus: 3, Output: "a secret",
			Position: position, EndTime: timestamppb.New(start),
		})
	}
	return page
}

func TestAFailedBootHasTheSameEventAfterARestartUntilItIsOld(t *testing.T) {
	events := NewFailedBoots().Events(failures(2, 1), start)
	require.Len(t, events, 2)
	assert.Equal(t, `Pool "a": revision 2 failed with exit status 3 on machine "m\n\x1b\u202e"`, events[0].Message)
	assert.NotEqual(t, events[0].ID, events[1].ID)
	assert.Equal(t, events, NewFailedBoots().Events(failures(2, 1), start.Add(time.Minute)))
	assert.Empty(t, NewFailedBoots().Events(failures(2, 1), start.Add(31*time.Minute)))
}

func TestAFloodOfFailedBootsGetsFewEvents(t *testing.T) {
	pool := NewFailedBoots()
	require.Equal(t, 10, pool.Allowance(start))
	page := failures(5000, 4991)
	page.NextPageToken = "more"
	events := pool.Events(page, start)
	require.Len(t, events, 10)
	assert.Contains(t, events[9].Message, "More boots failed")
	assert.EqualValues(t, 5000, pool.Position)
	assert.Zero(t, pool.Allowance(start.Add(59*time.Second)))
	assert.Equal(t, 1, pool.Allowance(start.Add(61*time.Second)))
	assert.False(t, pool.IsObsolete(start.Add(29*time.Minute)))
	assert.True(t, pool.IsObsolete(start.Add(31*time.Minute)))
}
