//go:build integration

package shoots_test

import (
	"net/http"
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bootstore/bootstore/clients/gardener/test/gardenlet"
	"github.com/bootstore/bootstore/test/rig"
)

func testFailedBoot(t *testing.T, site *site) {
	const failing = "#!/bin/sh\nexit 3\n"
	s := site.createShoot(t, "boots", stubs)
	s.write(rolling, failing)
	s.awaitDelivered(map[string]string{rolling: failing})

	machine := rig.Command{Args: []string{"sh", rig.WriteFile(t, "user-data", s.Classes(t)[rolling])}}
	require.Equal(t, 3, machine.Run(t).Code)
	host, err := os.Hostname()
	require.NoError(t, err)
	s.AwaitEvent(`BootFailed: Pool "` + rolling + `": revision 2 failed with exit status 3 on machine "` + regexp.QuoteMeta(host))
}

func testRevokedRevision(t *testing.T, site *site) {
	s := site.createShoot(t, "one-revision", stubs)
	before := s.Classes(t)
	s.store.REST(http.MethodPost, s.poolPath(rolling)+":revoke", `{"revision":1}`).JSON(t)
	assert.Equal(t, http.StatusNotFound, s.store.Fetch(linkIn(s.store, before[rolling])).Code)
	s.awaitDelivered(nil)
	gardenlet.Eventually(t, func(collect *assert.CollectT) {
		inWorker, err := s.Read(t.Context(), s.Worker())
		require.NoError(collect, err)
		assert.Equal(collect, string(s.stored(collect)[rolling].GetStub()), inWorker[rolling])
	})
	assert.Equal(t, before[inPlace], s.Classes(t)[inPlace])
}
