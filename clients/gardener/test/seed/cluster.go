package seed

import (
	"cmp"
	"fmt"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Cluster is what gardenlet copies into a namespace's Cluster object. The zero value is a settled Shoot.
type Cluster struct {
	// UID is the Shoot's. By default it is made from the namespace.
	UID string
	// Type and State are those of the Shoot's last operation. By default a reconcile has succeeded.
	Type, State string
	// Hibernate is what the Shoot's spec asks for, and Hibernated what its status says.
	Hibernate, Hibernated bool
	// CARotation is the phase of the rotation of the Shoot's CAs.
	CARotation string
	// Ignored is the Shoot's annotation, and EmergencyStop the Seed's.
	Ignored, EmergencyStop bool
	// MachineTypes is how many the CloudProfile has. They make up most of a real Cluster's size.
	MachineTypes int
}

// SetCluster writes the namespace's Cluster object.
func (s *Shoot) SetCluster(c Cluster) {
	s.t.Helper()
	type object = map[string]any
	shootAnnotations := object{}
	if c.Ignored {
		shootAnnotations["shoot.gardener.cloud/ignore"] = "true"
	}
	seedAnnotations := object{}
	if c.EmergencyStop {
		seedAnnotations["shoot.gardener.cloud/emergency-stop-reconciliations"] = "true"
	}
	const coreVersion = "core.gardener.cloud/v1beta1"
	machineTypes := make([]any, c.MachineTypes)
	for i := range machineTypes {
		machineTypes[i] = object{
			"name": fmt.Sprintf("m%d.large", i), "cpu": "2", "gpu": "0", "memory": "8Gi", "architecture": "amd64", "usable": true,
		}
	}
	cloudProfile := object{"apiVersion": coreVersion, "kind": "CloudProfile", "spec": object{"machineTypes": machineTypes}}
	seed := object{"apiVersion": coreVersion, "kind": "Seed", "metadata": object{"annotations": seedAnnotations}}
	shoot := object{
		"apiVersion": coreVersion,
		"kind":       "Shoot",
		"metadata": object{
			"uid":               cmp.Or(c.UID, "uid-of-"+s.Namespace),
			"creationTimestamp": s.created.UTC().Format(time.RFC3339),
			"generation":        int64(1),
			"annotations":       shootAnnotations,
		},
		"spec": object{"hibernation": object{"enabled": c.Hibernate}},
		"status": object{
			"observedGeneration": int64(1),
			"hibernated":         c.Hibernated,
			"lastOperation":      object{"type": cmp.Or(c.Type, "Reconcile"), "state": cmp.Or(c.State, "Succeeded")},
			"credentials":        object{"rotation": object{"certificateAuthorities": object{"phase": c.CARotation}}},
		},
	}
	cluster := &unstructured.Unstructured{Object: object{
		"apiVersion": group + "/v1alpha1", "kind": "Cluster", "metadata": object{"name": s.Namespace},
		"spec": object{"shoot": shoot, "seed": seed, "cloudProfile": cloudProfile},
	}}
	clusters := s.Dynamic.Resource(Resource("clusters"))
	_, err := clusters.Apply(s.t.Context(), s.Namespace, cluster, metav1.ApplyOptions{FieldManager: "gardenlet"})
	require.NoError(s.t, err)
}
