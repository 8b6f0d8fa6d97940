package decide

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bootstore/bootstore/clients/gardener/internal/worker"
)

func TestTheStepsOfUninstall(t *testing.T) {
	withRecord := func(head *worker.Head) *worker.Head {
		head.Annotations = map[string]string{worker.SourcesAnnotation: ""}
		return head
	}
	running := newHead("", "Reconcile", "Processing")
	secrets := []Secret{newSecret(ownSecret, "worker")}
	deadline := start.Add(time.Minute)
	for name, c := range map[string]struct {
		head    *worker.Head
		secrets []Secret
		elapsed time.Duration
		want    UninstallStep
	}{
		"a changed Worker":         {head: withRecord(idleHead()), secrets: secrets, want: StepRestore},
		"a restored Worker":        {head: idleHead(), secrets: secrets, want: StepDeleteSecrets},
		"a running provider":       {head: running, secrets: secrets, want: StepWait},
		"no Secrets to wait for":   {head: running, want: StepDeleteSecrets},
		"a provider that overruns": {head: running, secrets: secrets, elapsed: time.Hour, want: StepKeepSecrets},
	} {
		step, err := NextUninstallStep(c.head, c.secrets, start.Add(c.elapsed), deadline)
		require.NoError(t, err, name)
		assert.Equal(t, c.want, step, name)
	}
	_, err := NextUninstallStep(withRecord(newHead("", "Migrate", "Succeeded")), nil, start, deadline)
	require.EqualError(t, err, "the Worker is migrating to another seed")
}
