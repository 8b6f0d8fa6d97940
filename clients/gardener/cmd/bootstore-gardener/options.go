package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/bootstore/bootstore/clients/client"
	"github.com/bootstore/bootstore/clients/gardener/internal/extension"
	"github.com/bootstore/bootstore/clients/gardener/internal/kube"
	"github.com/bootstore/bootstore/clients/gardener/internal/reconciler"
	"github.com/bootstore/bootstore/internal/policy"
	"github.com/bootstore/bootstore/internal/program"
)

// options holds the flags that all commands share.
type options struct {
	kubeconfig        string
	namespaceSelector string
	deliver           string
	policyFile        string
	extension         bool
	store             client.Config
	logging           program.Logging
	// config is filled in by the flags, and then by the methods below.
	config reconciler.Config
}

func (o *options) addFlags(root *cobra.Command) {
	flags := root.PersistentFlags()
	flags.StringVar(&o.kubeconfig, "kubeconfig", "",
		"kubeconfig of the seed (default $KUBECONFIG, ~/.kube/config or the pod's service account)")
	flags.StringVar(&o.namespaceSelector, "namespace-selector", kube.OptedInSelector,
		"label selector of the namespaces to act in")
	flags.BoolVar(&o.extension, "extension", true,
		"also act for Shoots with an Extension of type bootstore, if the seed has that CRD")
	flags.StringVar(&o.deliver, "deliver", "copy",
		"what Workers get unless their Shoot chooses: copy, or stub, with which booting needs bootstore")
	flags.BoolVar(&o.config.Settings.CopiesOnly, "copies-only", false,
		"give every Shoot copies, whatever it chooses, because machines cannot reach bootstore")
	flags.BoolVar(&o.config.Settings.ProvidersReadRefs, "providers-read-refs", false,
		"drop inline userData where the Worker schema has both fields")
	o.logging.AddFlags(flags)

	flags.StringVar(&o.store.Address, "server", client.DefaultAddress, "HOST:PORT of bootstore's gRPC API")
	flags.StringVar(&o.store.CAFile, "server-ca", "",
		"PEM certificates to trust for the server; turns TLS on for loopback too")
	flags.BoolVar(&o.store.InsecurePlaintext, "insecure-plaintext", false, "use no TLS to the server, even off loopback")
	flags.StringVar(&o.store.TokenFile, "token-file", "",
		"file with a write token for all clusters, such as a projected one; read again as it changes (default $BOOTSTORE_TOKEN)")

	flags.StringVar(&o.config.MetricsAddr, "metrics-addr", "", "address of /metrics and /healthz (default none)")
	flags.StringVar(&o.config.Webhook.Addr, "webhook-addr", ":9443", "address of the webhooks")
	flags.StringVar(&o.config.Webhook.CertDir, "webhook-cert-dir", "",
		"folder with tls.crt and tls.key; without it there are no webhooks")
	flags.DurationVar(&o.config.WebhookStoreTimeout, "webhook-store-timeout", 2*time.Second,
		"how long an admission waits for each reply of bootstore")
	flags.StringVar(&o.policyFile, "policy", "", "YAML file with region rules, which turns the Shoot webhook on")

	flags.DurationVar(&o.config.Settings.CleanupDelay, "cleanup-delay", 30*time.Second,
		"how long a Secret or an adopted pool must be unused before it is removed")
	flags.DurationVar(&o.config.Settings.Pace, "pace", 2*time.Second,
		"time between two Workers for a change that touches all, such as a new boot URL")
	flags.BoolVar(&o.config.LeaderElect, "leader-elect", false,
		"run the controller in one replica at a time; all serve the webhooks")
	flags.StringVar(&o.config.LeaseNamespace, "leader-election-namespace", "",
		"namespace of the leases (default the pod's, or the kubeconfig's)")
}

// complete checks the flags, sets up logging, and fills in the configuration that needs no connection.
func (o *options) complete() error {
	log, err := o.logging.Logger()
	if err != nil {
		return err
	}
	o.config.Log = log
	ctrllog.SetLogger(logr.FromSlogHandler(log.Handler()))
	klog.SetSlogLogger(log)

	if o.deliver != "copy" && o.deliver != "stub" {
		return fmt.Errorf("--deliver is %q, not copy or stub", o.deliver)
	}
	o.config.Settings.Stubs = o.deliver == "stub"

	o.config.NamespaceSelector, err = labels.Parse(o.namespaceSelector)
	if err != nil {
		return fmt.Errorf("--namespace-selector: %w", err)
	}
	return o.loadPolicy()
}

func (o *options) loadPolicy() error {
	if o.policyFile == "" {
		return nil
	}
	if o.config.Webhook.CertDir == "" {
		return errors.New("--policy is for the Shoot webhook, which needs --webhook-cert-dir")
	}
	rules, err := policy.Load(o.policyFile)
	if err != nil {
		return fmt.Errorf("--policy: %w", err)
	}
	o.config.Webhook.Policy = rules
	return nil
}

// completeForSeed is complete for a command that talks to Kubernetes.
func (o *options) completeForSeed() error {
	if err := o.complete(); err != nil {
		return err
	}
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = o.kubeconfig
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, nil)
	restConfig, err := loader.ClientConfig()
	if err != nil {
		return fmt.Errorf("--kubeconfig: %w", err)
	}
	if o.config.LeaseNamespace == "" {
		o.config.LeaseNamespace, _, err = loader.Namespace()
		if err != nil {
			return fmt.Errorf("--kubeconfig: %w", err)
		}
	}
	o.config.Kube, err = kube.New(restConfig)
	return err
}

// completeForShoots is completeForSeed for a command that must know which Shoots have opted in.
func (o *options) completeForShoots(ctx context.Context) error {
	if err := o.completeForSeed(); err != nil || !o.extension {
		return err
	}
	var err error
	o.config.Extensions, err = extension.NewClient(ctx, o.config.Kube)
	return err
}

func (o *options) connectToStore() error {
	if o.store.TokenFile == "" {
		o.store.Token = os.Getenv("BOOTSTORE_TOKEN")
		if o.store.Token == "" {
			return errors.New("set --token-file; `bootstore token create gardener --role write` prints a token")
		}
	}
	// Retries are short, because a reconcile is repeated anyway and an admission must not wait.
	o.store.RetryFor = 500 * time.Millisecond
	var err error
	o.config.Store, err = client.New(o.store)
	return err
}
