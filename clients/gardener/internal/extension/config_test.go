package extension

import (
	"testing"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/bootstore/bootstore/clients/gardener/internal/decide"
)

func TestAShootsChoice(t *testing.T) {
	const header = `"apiVersion":"bootstore.extensions.gardener.cloud/v1alpha1","kind":"Config"`
	for name, c := range map[string]struct {
		config string
		// stubsOnCopySeed and stubsOnStubSeed say what the Shoot gets under each --deliver.
		stubsOnCopySeed, stubsOnStubSeed bool
		problem                          string
	}{
		"none follows the seed":         {stubsOnStubSeed: true},
		"an empty one follows the seed": {config: `{` + header + `}`, stubsOnStubSeed: true},
		"stub":                          {config: `{` + header + `,"deliver":"stub"}`, stubsOnCopySeed: true, stubsOnStubSeed: true},
		"copy":                          {config: `{` + header + `,"deliver":"copy"}`},
		"a misspelt value":              {config: `{` + header + `,"deliver":"stubs"}`, problem: `"stubs", not copy or stub`},
		"a misspelt field":              {config: `{` + header + `,"delivery":"copy"}`, problem: `unknown field "delivery"`},
		"no kind":                       {config: `{"deliver":"stub"}`, problem: "needs apiVersion"},
	} {
		t.Run(name, func(t *testing.T) {
			e := &Extension{object: &extensionsv1alpha1.Extension{}}
			if c.config != "" {
				e.object.Spec.ProviderConfig = &runtime.RawExtension{Raw: []byte(c.config)}
			}
			assert.Equal(t, c.stubsOnCopySeed, e.Settings(decide.Settings{}).Stubs)
			assert.Equal(t, c.stubsOnStubSeed, e.Settings(decide.Settings{Stubs: true}).Stubs)
			_, err := parseConfig(e.object.Spec.ProviderConfig)
			if c.problem == "" {
				assert.NoError(t, err)
			} else {
				assert.ErrorContains(t, err, c.problem)
			}
		})
	}
}
