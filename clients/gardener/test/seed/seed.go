// Package seed runs a seed's API server, a real kube-apiserver with etcd, and the reconciler beside it. It also has
// stand-ins for gardenlet and a provider, which can write the Workers of older Gardener versions.
package seed

import (
	"encoding/json"
	"net"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/bootstore/bootstore/test/rig"
)

const (
	group = "extensions.gardener.cloud"
	// user is the name under which the reconciler connects.
	user = "system:serviceaccount:bootstore:bootstore-gardener"
)

// Resource returns one of Gardener's extension resources.
func Resource(plural string) schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: group, Version: "v1alpha1", Resource: plural}
}

// Seed is a running API server.
type Seed struct {
	Schema  Schema
	Config  *rest.Config
	Kube    *kubernetes.Clientset
	Dynamic *dynamic.DynamicClient
	// Kubeconfig is the reconciler's, with only the rights that the chart gives it.
	Kubeconfig, AdminKubeconfig string
	Etcd                        *envtest.Etcd

	t        testing.TB
	auditLog string
}

func init() { ctrllog.SetLogger(logr.Discard()) }

// Start starts an API server with the CRDs of a schema.
func Start(t testing.TB, workers Schema) *Seed {
	t.Helper()
	s := &Seed{Schema: workers, t: t, auditLog: rig.WriteFile(t, "audit.log", "")}
	apiServer := &envtest.APIServer{Path: rig.Tool(t, "kube-apiserver")}
	apiServer.Address, apiServer.Port, _ = net.SplitHostPort(rig.Address(t))
	auditPolicy := "apiVersion: audit.k8s.io/v1\nkind: Policy\nrules: [{level: Metadata, users: ['" + user + "']}]\n"
	apiServer.Configure().
		Set("advertise-address", "127.0.0.1").
		Set("endpoint-reconciler-type", "none").
		Set("audit-log-path", s.auditLog).
		Set("audit-policy-file", rig.WriteFile(t, "policy.yaml", auditPolicy))
	s.Etcd = &envtest.Etcd{Path: rig.Tool(t, "etcd")}
	env := &envtest.Environment{
		UseExistingCluster:       new(false),
		ControlPlaneStartTimeout: rig.Patience,
		ControlPlaneStopTimeout:  rig.Patience,
		ControlPlane:             envtest.ControlPlane{APIServer: apiServer, Etcd: s.Etcd},
		CRDInstallOptions: envtest.CRDInstallOptions{
			MaxTime: rig.Patience,
			CRDs:    workers.crds(t),
		},
	}
	config, err := env.Start()
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, env.Stop()) })
	config.QPS = -1
	s.Config = config
	s.Kube = kubernetes.NewForConfigOrDie(config)
	s.Dynamic = dynamic.NewForConfigOrDie(config)
	s.Kubeconfig = writeKubeconfig(t, env, envtest.User{Name: user})
	s.AdminKubeconfig = writeKubeconfig(t, env, envtest.User{Name: "admin", Groups: []string{"system:masters"}})

	s.createNamespace(ChartNamespace, map[string]string{"pod-security.kubernetes.io/enforce": "restricted"})
	for _, object := range Render(t, "") {
		if strings.Contains(object.GetKind(), "Role") {
			s.Create(object)
		}
	}
	return s
}

// For returns the seed for a subtest, which then gets its failures and stops the reconcilers that it starts.
func (s *Seed) For(t testing.TB) *Seed {
	shared := *s
	shared.t = t
	return &shared
}

// writeKubeconfig adds a user, and returns the path of that user's kubeconfig.
func writeKubeconfig(t testing.TB, env *envtest.Environment, user envtest.User) string {
	account, err := env.AddUser(user, nil)
	require.NoError(t, err)
	kubeconfig, err := account.KubeConfig()
	require.NoError(t, err)
	return rig.WriteFile(t, "kubeconfig", kubeconfig)
}

func (s *Seed) createNamespace(name string, labels map[string]string) {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels}}
	_, err := s.Kube.CoreV1().Namespaces().Create(s.t.Context(), namespace, metav1.CreateOptions{})
	require.NoError(s.t, err)
}

// Install adds CRDs.
func (s *Seed) Install(crds ...*apiextensionsv1.CustomResourceDefinition) {
	_, err := envtest.InstallCRDs(s.Config, envtest.CRDInstallOptions{CRDs: crds, MaxTime: rig.Patience})
	require.NoError(s.t, err)
}

// Requests returns the reconciler's requests so far, as "VERB URI". With verbs, it returns only those.
func (s *Seed) Requests(verbs ...string) (requests []string) {
	log, err := os.ReadFile(s.auditLog)
	require.NoError(s.t, err)
	for line := range strings.Lines(string(log)) {
		var event struct{ Stage, Verb, RequestURI string }
		if err := json.Unmarshal([]byte(line), &event); err != nil {
			continue // The last line may be incomplete.
		}
		if event.Stage == "RequestReceived" && (len(verbs) == 0 || slices.Contains(verbs, event.Verb)) {
			requests = append(requests, event.Verb+" "+event.RequestURI)
		}
	}
	return requests
}

// Writes returns those of Requests that change something other than a Lease.
func (s *Seed) Writes() []string {
	writes := s.Requests("create", "update", "patch", "delete", "deletecollection")
	return slices.DeleteFunc(writes, func(request string) bool { return strings.Contains(request, "/leases") })
}
