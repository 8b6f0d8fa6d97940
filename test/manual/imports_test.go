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
	for packages, banned := range map[string]string{
		"./clients/client ./clients/provider": `k8s\.io|redis|bbolt|coreos|mvdan|fasthttp|bootstore/server|bootstore/storage`,
		"./cmd/bootstore":                     `k8s\.io|bootstore/test`,
	} {
		imports := rig.Command{Args: strings.Fields("go list -deps " + packages), Dir: rig.Path()}.Output(t)
		require.Contains(t, imports, "google.golang.org/grpc")
		assert.Empty(t, regexp.MustCompile(banned).FindAllString(imports, -1), packages)
	}
}
