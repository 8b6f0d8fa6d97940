//go:build integration

package deploy_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/bootstore/bootstore/clients/gardener/test/seed"
	"github.com/bootstore/bootstore/test/rig"
)

// node stands in for a kubelet: it runs a container's command with its mounts in folders and its ports on loopback.
type node struct {
	t     *testing.T
	chart seed.Chart
	// secrets holds the files of the Secrets that are not in the chart.
	secrets map[string]map[string]string
	// claimDir is the folder of the persistent volume.
	claimDir string
	// ports holds the loopback address for each port of a container.
	ports map[string]string
	// kube is where projected volumes get their tokens and the cluster's CA. It may be nil if there are none.
	kube *seed.Seed
}

func newNode(t *testing.T, chart seed.Chart, secrets map[string]map[string]string) *node {
	n := &node{t: t, chart: chart, secrets: secrets, claimDir: t.TempDir(), ports: map[string]string{}}
	for _, port := range []string{"7440", "7441", "7442", "8080", "9443"} {
		n.ports[port] = rig.Address(t)
	}
	return n
}

func (n *node) podOf(deployment string) corev1.PodTemplateSpec {
	return seed.Decode[appsv1.Deployment](n.t, n.chart, "Deployment/"+deployment).Spec.Template
}

// secret returns the files of a Secret.
func (n *node) secret(name string) map[string]string {
	object, inChart := n.chart["Secret/"+name]
	if !inChart {
		require.Contains(n.t, n.secrets, name, "the pod would wait for this Secret")
		return n.secrets[name]
	}
	files := map[string]string{}
	for key, encoded := range object.Object["data"].(map[string]any) {
		data, err := base64.StdEncoding.DecodeString(encoded.(string))
		require.NoError(n.t, err)
		files[key] = string(data)
	}
	return files
}

// mount returns a folder with the files of a pod's volume.
func (n *node) mount(volume corev1.Volume, serviceAccount string) string {
	files := map[string]string{}
	switch {
	case volume.PersistentVolumeClaim != nil:
		return n.claimDir
	case volume.ConfigMap != nil:
		files = seed.Decode[corev1.ConfigMap](n.t, n.chart, "ConfigMap/"+volume.ConfigMap.Name).Data
	case volume.Projected != nil:
		for _, source := range volume.Projected.Sources {
			maps.Copy(files, n.project(source, serviceAccount))
		}
	case volume.Secret != nil && volume.Secret.Items == nil:
		files = n.secret(volume.Secret.SecretName)
	case volume.Secret != nil:
		for _, item := range volume.Secret.Items {
			files[item.Path] = n.secret(volume.Secret.SecretName)[item.Key]
		}
	}
	dir := n.t.TempDir()
	for name, content := range files {
		require.NoError(n.t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	return dir
}

// project returns the files of one source of a projected volume.
func (n *node) project(source corev1.VolumeProjection, serviceAccount string) map[string]string {
	switch token := source.ServiceAccountToken; {
	case token != nil:
		return map[string]string{token.Path: requestToken(n.t, n.kube, serviceAccount, token.Audience)}
	case source.ConfigMap.Name == "kube-root-ca.crt": // kube-controller-manager puts it into every namespace.
		require.Equal(n.t, "ca.crt", source.ConfigMap.Items[0].Key)
		return map[string]string{source.ConfigMap.Items[0].Path: string(n.kube.Config.CAData)}
	default:
		return seed.Decode[corev1.ConfigMap](n.t, n.chart, "ConfigMap/"+source.ConfigMap.Name).Data
	}
}

// pod is one replica of a Deployment, with its volumes mounted.
type pod struct {
	node *node
	spec corev1.PodSpec
	env  []string
	// dirs holds the folder of each volume.
	dirs map[string]string
}

func (n *node) newPod(deployment string, env ...string) *pod {
	p := &pod{node: n, spec: n.podOf(deployment).Spec, env: env, dirs: map[string]string{}}
	for _, volume := range p.spec.Volumes {
		p.dirs[volume.Name] = n.mount(volume, p.spec.ServiceAccountName)
	}
	return p
}

// run starts the main container.
func (p *pod) run() *rig.Process { return p.launch(p.spec.Containers[0]) }

var address = regexp.MustCompile(`(?:[\w.]+\.svc|localhost)?:(\d{4})\b`)

func (p *pod) launch(container corev1.Container) *rig.Process {
	n := p.node
	var paths []string
	for _, mount := range container.VolumeMounts {
		paths = append(paths, "="+mount.MountPath, "="+p.dirs[mount.Name])
	}
	local := func(text string) string {
		text = address.ReplaceAllStringFunc(text, func(match string) string { return n.ports[match[len(match)-4:]] })
		return strings.NewReplacer(paths...).Replace(text)
	}
	process := rig.NewProcess(n.t, rig.Binary(n.t, container.Command[0]))
	for _, arg := range container.Args {
		process.Args = append(process.Args, local(arg))
	}
	process.Env = append(process.Env, p.env...)
	for _, variable := range container.Env {
		setting := local(variable.Name + "=" + variable.Value)
		if variable.ValueFrom != nil {
			ref := variable.ValueFrom.SecretKeyRef
			setting = variable.Name + "=" + n.secret(ref.Name)[ref.Key]
		}
		process.Env = append(process.Env, setting)
	}
	process.Launch()
	return process
}

// trusting returns the TLS settings of a client that expects this name, and knows only this CA.
func trusting(t *testing.T, serverName, ca string) *tls.Config {
	roots := x509.NewCertPool()
	require.True(t, roots.AppendCertsFromPEM([]byte(ca)))
	return &tls.Config{RootCAs: roots, ServerName: serverName}
}

// get fetches a path from a container's port. Without TLS settings it uses plain HTTP.
func (n *node) get(port, path string, settings *tls.Config) (string, error) {
	scheme := "https://"
	if settings == nil {
		scheme = "http://"
	}
	request, err := http.NewRequestWithContext(n.t.Context(), http.MethodGet, scheme+n.ports[port]+path, nil)
	require.NoError(n.t, err)
	transport := &http.Transport{DisableKeepAlives: true, TLSClientConfig: settings}
	reply, err := transport.RoundTrip(request)
	if err != nil {
		return "", err
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	return string(body), err
}
