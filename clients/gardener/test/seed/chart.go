package seed

import (
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/bootstore/bootstore/test/rig"
)

// ChartNamespace is where the chart is rendered for.
const ChartNamespace = "bootstore"

// Helm returns the command that renders the chart with these values.
func Helm(t testing.TB, values string) rig.Command {
	return rig.Command{Args: []string{
		rig.Tool(t, "helm"), "template", "bootstore", rig.Path("deploy", "helm", "bootstore"),
		"--namespace", ChartNamespace,
		"--values", rig.WriteFile(t, "values.yaml", values),
	}}
}

// Chart is the rendered objects, by "KIND/NAME".
type Chart map[string]*unstructured.Unstructured

// rendered holds Helm's output for each set of values.
var rendered sync.Map

// Render renders the chart.
func Render(t testing.TB, values string) Chart {
	text, ok := rendered.Load(values)
	if !ok {
		text, _ = rendered.LoadOrStore(values, Helm(t, values).Output(t))
	}
	return ParseChart(t, text.(string))
}

// ParseChart reads the YAML documents of a rendered chart.
func ParseChart(t testing.TB, text string) Chart {
	chart := Chart{}
	for document := range strings.SplitSeq(text, "\n---\n") {
		object := &unstructured.Unstructured{}
		require.NoError(t, yaml.UnmarshalStrict([]byte(document), &object.Object))
		if len(object.Object) > 0 {
			chart[object.GetKind()+"/"+object.GetName()] = object
		}
	}
	return chart
}

// Decode returns the chart's object "KIND/NAME" as a T.
func Decode[T any](t testing.TB, chart Chart, name string) T {
	t.Helper()
	require.Contains(t, chart, name)
	var object T
	require.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructured(chart[name].Object, &object))
	return object
}

// Create creates an object, and refuses any field that its schema lacks.
func (s *Seed) Create(object *unstructured.Unstructured, dryRun ...string) {
	s.t.Helper()
	resource, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind())
	if object.GetKind() == "Gateway" {
		resource.Resource = "gateways" // The guess is "gatewaies".
	}
	options := metav1.CreateOptions{DryRun: dryRun, FieldValidation: "Strict"}
	_, err := s.Dynamic.Resource(resource).Namespace(object.GetNamespace()).Create(s.t.Context(), object, options)
	require.NoError(s.t, err, object.GetKind())
}
