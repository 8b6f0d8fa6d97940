// Package uninstall takes bootstore out of a seed. It does not need bootstore to be running.
package uninstall

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/bootstore/bootstore/clients/gardener/internal/decide"
	"github.com/bootstore/bootstore/clients/gardener/internal/delivery"
	"github.com/bootstore/bootstore/clients/gardener/internal/extension"
	"github.com/bootstore/bootstore/clients/gardener/internal/kube"
	"github.com/bootstore/bootstore/clients/gardener/internal/ownsecrets"
	"github.com/bootstore/bootstore/clients/gardener/internal/worker"
)

const providerPollInterval = time.Second

// Run opts all namespaces out, gives every Worker back what Gardener wrote, and deletes bootstore's Secrets.
// It waits up to providerTimeout for each provider that is running. If a Worker cannot be restored, as on a Shoot
// that is not settled, its namespace stays opted in, and the error names it.
func Run(
	ctx context.Context, client *kube.Client, extensions *extension.Client, providerTimeout time.Duration, out io.Writer,
) error {
	keys, err := client.WorkerKeys(ctx)
	if err != nil {
		return err
	}
	// Opting out comes first, so that a controller or webhook that still runs does not push again.
	wasOptedIn, err := optOutAll(ctx, client)
	if err != nil {
		return err
	}
	var failures []error
	for _, key := range keys {
		if err := checkNoExtension(ctx, extensions, key); err != nil {
			failures = append(failures, err)
			continue
		}
		err := uninstallWorker(ctx, client, key, time.Now().Add(providerTimeout), out)
		if err == nil {
			continue
		}
		failures = append(failures, fmt.Errorf("cannot restore Worker %s: %w", key, err), removeFinalizer(ctx, client, key))
		if wasOptedIn.Has(key.Namespace) {
			failures = append(failures, client.SetOptedIn(ctx, key.Namespace, true))
		}
	}
	return errors.Join(failures...)
}

// checkNoExtension fails for a Shoot that has opted in by an Extension, which only its spec can undo.
func checkNoExtension(ctx context.Context, extensions *extension.Client, key types.NamespacedName) error {
	found, err := extensions.Find(ctx, key.Namespace)
	if found != nil {
		return fmt.Errorf("cannot restore Worker %s: first remove bootstore from spec.extensions of its Shoot", key)
	}
	return err
}

// removeFinalizer makes sure that a Worker that is not restored can be deleted once the reconciler is gone.
func removeFinalizer(ctx context.Context, client *kube.Client, key types.NamespacedName) error {
	w, err := client.Worker(ctx, key)
	if err != nil || w == nil {
		return err
	}
	if err := delivery.RemoveFinalizer(ctx, client, w); err != nil {
		return fmt.Errorf("cannot remove the finalizer of Worker %s: %w", key, err)
	}
	return nil
}

// optOutAll returns the namespaces that had opted in.
func optOutAll(ctx context.Context, client *kube.Client) (sets.Set[string], error) {
	namespaces, err := client.Namespaces().List(ctx, metav1.ListOptions{LabelSelector: kube.OptedInSelector})
	if err != nil {
		return nil, fmt.Errorf("listing namespaces: %w", err)
	}
	optedIn := sets.New[string]()
	for _, namespace := range namespaces.Items {
		if err := client.SetOptedIn(ctx, namespace.Name, false); err != nil {
			return nil, err
		}
		optedIn.Insert(namespace.Name)
	}
	return optedIn, nil
}

func uninstallWorker(
	ctx context.Context, client *kube.Client, key types.NamespacedName, deadline time.Time, out io.Writer,
) error {
	for {
		state, unreferenced, err := observe(ctx, client, key)
		if err != nil || state == nil {
			return err
		}
		step, err := decide.NextUninstallStep(&state.Worker.Head, unreferenced, time.Now(), deadline)
		if err != nil {
			return err
		}
		switch step {
		case decide.StepRestore:
			err := delivery.Restore(ctx, client, state)
			if errors.Is(err, worker.ErrChanged) && time.Now().Before(deadline) {
				continue
			}
			if err != nil {
				return err
			}
			fmt.Fprintf(out, "Restored Worker %s.\n", key)
		case decide.StepDeleteSecrets:
			return ownsecrets.Delete(ctx, client, unreferenced)
		case decide.StepKeepSecrets:
			fmt.Fprintf(out, "The provider of Worker %s is still running, so %d Secrets stay. "+
				"Run this again to remove them.\n", key, len(unreferenced))
			return nil
		case decide.StepWait:
			select {
			case <-time.After(providerPollInterval):
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	}
}

// observe returns a Worker's state, and those of its Secrets that it does not refer to. The state is nil if the
// Worker does not exist.
func observe(ctx context.Context, client *kube.Client, key types.NamespacedName) (*decide.State, []decide.Secret, error) {
	w, err := client.Worker(ctx, key)
	if err != nil || w == nil {
		return nil, nil, err
	}
	state, err := decide.NewState(w)
	if err != nil {
		return nil, nil, err
	}
	options := metav1.ListOptions{LabelSelector: ownsecrets.Selector().String()}
	secrets, err := client.SecretMetadata(key.Namespace).List(ctx, options)
	if err != nil {
		return nil, nil, fmt.Errorf("listing Secrets: %w", err)
	}
	return state, decide.UnreferencedSecrets(state, decide.SecretsOf(key.Name, secrets.Items)), nil
}
