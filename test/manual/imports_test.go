package manual_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bootstore/bootstore/test/rig"
)

// The linter checks direct imports. This test also sees the indirect ones.
func TestClientsAndServerCompileInOnlyWhatTheyNeed(t *testing.T) {
	t.Parallel()
	const (
		kubernetesOrTerraform = `k8s\.io|gardener/gardener|hashicorp|terraform`
		identityOrTraces      = `oidc|go-jose|oauth2|opentelemetry`
		restOfTheServer       = `redis|bbolt|coreos|mvdan|fasthttp|bootstore/server|bootstore/storage`
	)
	for packages, banned := range map[string]string{
		"./clients/client ./clients/provider": kubernetesOrTerraform + "|" + identityOrTraces + "|" + restOfTheServer,
		"./cmd/bootstore":                     kubernetesOrTerraform + "|bootstore/test",
	} {
		imports := rig.Command{Args: strings.Fields("go list -deps " + packages), Dir: rig.Path()}.Output(t)
		require.Contains(t, imports, "google.golang.org/grpc")
		assert.Empty(t, regexp.MustCompile(banned).FindAllString(imports, -1), packages)
	}
}
