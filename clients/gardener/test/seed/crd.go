package seed

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/bootstore/bootstore/test/rig"
)

// Schema is a Worker CRD, with the CRDs that go with it.
type Schema struct {
	// Version is a Gardener version that has this schema.
	Version string
	// HasInline and HasRef say which of userData and userDataSecretRef a pool has.
	HasInline, HasRef bool
	// folder holds Gardener's own CRD; without it a small one stands in.
	folder string
	// moduleCRDs, if set, are patterns of the files in Gardener's Go module that hold all CRDs of the seed.
	moduleCRDs []string
}

const (
	extensionCRDs = "pkg/component/extensions/crds/assets/crd-extensions.gardener.cloud_"
	machineCRDs   = "pkg/component/nodemanagement/machinecontrollermanager/templates/crd-*.yaml"
)

var (
	// Current has Gardener's own CRDs for all extension resources and machines, from its Go module.
	Current = Schema{Version: "current", HasRef: true, moduleCRDs: []string{extensionCRDs + "*.yaml", machineCRDs}}
	// CurrentWithoutExtensions has only those of Current that a provider needs, and so no Extension.
	CurrentWithoutExtensions = Schema{Version: "current", HasRef: true, moduleCRDs: []string{
		extensionCRDs + "clusters.yaml",
		extensionCRDs + "operatingsystemconfigs.yaml",
		extensionCRDs + "workers.yaml",
		machineCRDs,
	}}
)

// The three schemas. They are Gardener's own if GARDENER_CRDS names a folder with workers-VERSION.yaml.
var (
	InlineOnly = Schema{Version: "v1.82", HasInline: true, folder: os.Getenv("GARDENER_CRDS")}
	Both       = Schema{Version: "v1.100", HasInline: true, HasRef: true, folder: os.Getenv("GARDENER_CRDS")}
	RefOnly    = Schema{Version: "v1.150", HasRef: true, folder: os.Getenv("GARDENER_CRDS")}
)

func (s Schema) String() string {
	if s.folder == "" {
		return s.Version + "-small"
	}
	return s.Version
}

type (
	props  = apiextensionsv1.JSONSchemaProps
	fields = map[string]props
)

func object(properties fields, required ...string) props {
	return props{Type: "object", Properties: properties, Required: required}
}

var (
	text     = props{Type: "string"}
	anything = props{Type: "object", XPreserveUnknownFields: new(true)}
)

// GardenerFiles returns the files of Gardener's Go module that match a pattern.
func GardenerFiles(t testing.TB, pattern string) []string {
	t.Helper()
	folder, err := gardenerFolder()
	require.NoError(t, err, "finding Gardener's Go module")
	files, err := filepath.Glob(filepath.Join(strings.TrimSpace(string(folder)), pattern))
	require.NoError(t, err)
	require.NotEmpty(t, files, "Gardener's Go module has no %s", pattern)
	return files
}

var gardenerFolder = sync.OnceValues(func() ([]byte, error) {
	module := rig.Path("clients", "gardener")
	return exec.Command("go", "-C", module, "list", "-m", "-f", "{{.Dir}}", "github.com/gardener/gardener").Output()
})

func readCRD(t testing.TB, path string) *apiextensionsv1.CustomResourceDefinition {
	crd := &apiextensionsv1.CustomResourceDefinition{}
	require.NoError(t, yaml.Unmarshal([]byte(rig.ReadFile(t, path)), crd))
	return crd
}

func (s Schema) crds(t testing.TB) []*apiextensionsv1.CustomResourceDefinition {
	if s.moduleCRDs == nil {
		clusters := NewCRD(group, "Cluster", apiextensionsv1.ClusterScoped, anything)
		return []*apiextensionsv1.CustomResourceDefinition{s.workerCRD(t), clusters}
	}
	var crds []*apiextensionsv1.CustomResourceDefinition
	for _, pattern := range s.moduleCRDs {
		for _, path := range GardenerFiles(t, pattern) {
			crds = append(crds, readCRD(t, path))
		}
	}
	return crds
}

func (s Schema) workerCRD(t testing.TB) *apiextensionsv1.CustomResourceDefinition {
	if s.folder != "" {
		return readCRD(t, filepath.Join(s.folder, "workers-"+s.Version+".yaml"))
	}
	number := props{Type: "integer"}
	pool := object(fields{
		"name": text, "machineType": text, "providerConfig": anything,
		"minimum": number, "maximum": number, "maxSurge": number, "maxUnavailable": number,
	}, "name")
	if s.HasInline {
		pool.Properties["userData"] = props{Type: "string", Format: "byte"}
	}
	if s.HasRef {
		pool.Properties["userDataSecretRef"] = object(fields{"name": text, "key": text}, "key")
		pool.Properties["clusterAutoscaler"] = anything
	}
	if !s.HasRef {
		pool.Required = append(pool.Required, "userData")
	} else if !s.HasInline {
		pool.Required = append(pool.Required, "userDataSecretRef")
	}
	return NewCRD(group, "Worker", apiextensionsv1.NamespaceScoped, object(fields{
		"type": text, "region": text, "secretRef": anything,
		"pools": {Type: "array", Items: &apiextensionsv1.JSONSchemaPropsOrArray{Schema: &pool}},
	}))
}

// NewCRD returns a CRD of version v1alpha1 with a status of any shape.
func NewCRD(
	group, kind string, scope apiextensionsv1.ResourceScope, spec apiextensionsv1.JSONSchemaProps,
) *apiextensionsv1.CustomResourceDefinition {
	plural := strings.ToLower(kind) + "s"
	root := object(fields{"spec": spec, "status": anything})
	return &apiextensionsv1.CustomResourceDefinition{
		ObjectMeta: metav1.ObjectMeta{Name: plural + "." + group},
		Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Group: group, Scope: scope, Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: kind, Plural: plural},
			Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{
				Name: "v1alpha1", Served: true, Storage: true,
				Subresources: &apiextensionsv1.CustomResourceSubresources{
					Status: &apiextensionsv1.CustomResourceSubresourceStatus{},
				},
				Schema: &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: &root},
			}},
		},
	}
}
