//go:build integration

package shoots_test

import (
	"testing"

	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bootstore/bootstore/clients/gardener/test/gardenlet"
)

// The site must deliver stubs by default.
func testChangeOfMode(t *testing.T, site *site) {
	s := site.newShoot(t, "choice", copies)
	s.Reconcile()
	s.requireNoCluster()
	machines := s.Machines(t)

	s.OptIn(gardenlet.Config(copies))
	s.Reconcile()
	s.awaitDelivered(nil)
	hotfixes := map[string]string{rolling: hotfix}
	s.write(rolling, hotfix)
	s.awaitDelivered(hotfixes)

	t.Log("Without a providerConfig, the seed's default holds.")
	s.OptIn("")
	s.mode = stubs
	s.Reconcile()
	s.awaitDelivered(hotfixes)

	s.OptIn(gardenlet.Config(copies))
	s.mode = copies
	s.Reconcile()
	s.awaitDelivered(hotfixes)

	t.Log("Opting out takes the hotfix back, and leaves the pools in the store.")
	s.OptOut()
	s.Reconcile()
	s.awaitRestored()
	assert.Equal(t, hotfix, string(s.stored(t)[rolling].GetUserData()))
	assert.Equal(t, machines, s.Machines(t))
}

func testBadConfig(t *testing.T, site *site) {
	s := site.createShoot(t, "config", stubs)
	s.OptIn(gardenlet.Config("stubs"))
	const cause = `providerConfig.*deliver.*"stubs".*copy or stub`
	assert.Regexp(t, cause, s.TryReconcile())
	lastError := s.Extension(t).Status.LastError
	require.NotNil(t, lastError)
	assert.Regexp(t, cause, lastError.Description)
	assert.Contains(t, lastError.Codes, gardencorev1beta1.ErrorConfigurationProblem)

	t.Log("Meanwhile the Shoot still gets changes.")
	s.write(rolling, hotfix)
	gardenlet.Eventually(t, func(t *assert.CollectT) { assert.Equal(t, hotfix, s.boot(t, s.Classes(t)[rolling])) })

	s.OptIn(gardenlet.Config(stubs))
	s.Reconcile()
	s.awaitDelivered(map[string]string{rolling: hotfix})
	assert.Nil(t, s.Extension(t).Status.LastError)
}

// awaitHealth waits until the Extension's condition has this status, and a message that matches a regular expression.
func (s *shoot) awaitHealth(status gardencorev1beta1.ConditionStatus, message string) {
	s.t.Helper()
	gardenlet.Eventually(s.t, func(t *assert.CollectT) {
		condition := v1beta1helper.GetCondition(s.Extension(t).Status.Conditions, gardencorev1beta1.ShootControlPlaneHealthy)
		require.NotNil(t, condition)
		assert.Equal(t, status, condition.Status, condition.Message)
		assert.Regexp(t, message, condition.Message)
	})
}
