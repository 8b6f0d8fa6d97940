//go:build integration

package load_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/test/fleet"
	"github.com/bootstore/bootstore/test/load"
	"github.com/bootstore/bootstore/test/rig"
)

func TestEveryBootOfACrowdIsCountedAndListed(t *testing.T) {
	s := load.StartCappedServer(t)
	payload := fleet.Script("a", 10_000, 1)
	require.NoError(t, load.BootCrowd(s, s.Put("crowd", "a", payload).GetBootUrl(), payload, load.CrowdSize, 50))

	rig.Eventually(t, func(collect *assert.CollectT) {
		pool, err := s.API.GetPool(t.Context(), &bootstorev1.GetPoolRequest{Cluster: "crowd", Pool: "a"})
		require.NoError(collect, err)
		assert.EqualValues(collect, load.CrowdSize*99/100, pool.GetBoots().GetSucceeded())
		assert.EqualValues(collect, load.CrowdSize/100, pool.GetBoots().GetFailed())
	})
	page, err := s.API.ListBoots(t.Context(), &bootstorev1.ListBootsRequest{Cluster: "crowd", Pool: "a", PageSize: load.CrowdSize})
	require.NoError(t, err)
	assert.Len(t, page.GetBoots(), load.CrowdSize)
	assert.Empty(t, page.GetNextPageToken())
}
