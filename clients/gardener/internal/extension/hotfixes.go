package extension

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bootstore/bootstore/clients/gardener/internal/decide"
	"github.com/bootstore/bootstore/clients/gardener/internal/secretpack"
	"github.com/bootstore/bootstore/clients/gardener/internal/worker"
	"github.com/bootstore/bootstore/internal/digest"
)

// gardenlet copies an Extension's status.state, and the objects in its status.resources, to a Shoot's next seed.
// So the state lists the hotfixes, and a Secret holds their contents. Both are written whenever a hotfix changes,
// so that a migration needs nothing from the old store.

const (
	// archiveKey is the Secret's key. Its value is as secretpack.PackArchive makes it, with a file for each pool.
	archiveKey = "hotfixes.tar.zst"
	// maxHotfixBytes bounds what is fetched to be saved. The archive must also fit in one piece, because the
	// ShootState is one object in etcd.
	maxHotfixBytes = 8 << 20
)

// savedState is the Extension's status.state. It is stored data.
type savedState struct {
	// SavedBy is the UID of the Extension in which the state was written. The next seed's has another UID.
	SavedBy types.UID `json:"savedBy"`
	decide.SavedHotfixes
}

// state returns an empty state if the Extension's cannot be read, so that a damaged one holds up no delivery.
func (e *Extension) state() savedState {
	raw := e.object.Status.State
	if raw == nil {
		return savedState{}
	}
	var state savedState
	if err := json.Unmarshal(raw.Raw, &state); err != nil {
		return savedState{}
	}
	return state
}

// AwaitsState reports whether gardenlet has yet to restore what the Shoot brings from its last seed.
func (e *Extension) AwaitsState() bool {
	return e.object.Annotations[worker.OperationAnnotation] == worker.OperationWaitForState
}

// SavedHotfixes returns what was last saved, and whether that was in another seed. The Extension may be nil.
func (e *Extension) SavedHotfixes() (saved decide.SavedHotfixes, isFromOtherSeed bool) {
	if e == nil || e.AwaitsState() {
		return decide.SavedHotfixes{}, false
	}
	state := e.state()
	return state.SavedHotfixes, state.SavedBy != "" && state.SavedBy != e.object.UID
}

// HotfixContents returns the contents of the saved hotfixes by pool name, as far as they can be found.
func (e *Extension) HotfixContents(ctx context.Context) (map[string][]byte, error) {
	contents := map[string][]byte{}
	for _, secret := range e.referencedSecrets() {
		err := e.api.Get(ctx, ctrlclient.ObjectKeyFromObject(secret), secret)
		if ctrlclient.IgnoreNotFound(err) != nil {
			return nil, fmt.Errorf("reading the Secret with the hotfixes: %w", err)
		}
		// A missing or damaged archive has no files, and decide.ImportHotfixes names the pools that this costs.
		files, _ := secretpack.UnpackArchive([][]byte{secret.Data[archiveKey]})
		maps.Copy(contents, files)
	}
	return contents, nil
}

// HotfixesAreTooLarge reports whether the saved hotfixes lack their contents.
func (e *Extension) HotfixesAreTooLarge() bool {
	return len(e.state().Hotfixes) > 0 && len(e.object.Status.Resources) == 0
}

// SaveHotfixes makes the Extension carry these hotfixes and no others. It writes only if they have changed.
//
// The state stays once the last hotfix is gone. gardenlet never removes an entry from the ShootState in a migration,
// so without a state it would bring the one of its last periodic backup.
func (e *Extension) SaveHotfixes(ctx context.Context, current decide.SavedHotfixes, from Store) error {
	old, isFromOtherSeed := e.SavedHotfixes()
	if maps.Equal(old.Hotfixes, current.Hotfixes) && !isFromOtherSeed {
		return nil
	}
	raw, err := json.Marshal(savedState{SavedBy: e.object.UID, SavedHotfixes: current})
	if err != nil {
		return err
	}
	resources, err := e.saveContents(ctx, "bootstore-hotfixes-"+digest.Of(raw).Hex()[:10], current.Hotfixes, from)
	if err != nil {
		return err
	}
	// The old Secret goes last, since gardenlet cannot save the state of a Shoot that refers to a missing one.
	replaced := e.referencedSecrets()
	err = e.patchStatus(ctx, func(status *extensionsv1alpha1.ExtensionStatus) {
		status.State = &runtime.RawExtension{Raw: raw}
		status.Resources = resources
	})
	if err != nil {
		return err
	}
	return e.deleteSecrets(ctx, replaced)
}

// saveContents creates the Secret, and returns the references to it. There are none if the contents are too large,
// or if there is nothing to save.
func (e *Extension) saveContents(
	ctx context.Context, name string, hotfixes decide.Hotfixes, from Store,
) ([]gardencorev1beta1.NamedResourceReference, error) {
	size := 0
	for _, hotfix := range hotfixes {
		size += int(hotfix.Size)
	}
	if len(hotfixes) == 0 || size > maxHotfixBytes {
		return nil, nil
	}
	contents, err := from.FetchHotfixes(ctx, e.object.Namespace, hotfixes)
	if err != nil {
		return nil, err
	}
	pieces, err := secretpack.PackArchive(contents)
	if err != nil || len(pieces) > 1 {
		return nil, err
	}
	owner := metav1.OwnerReference{
		APIVersion: extensionsv1alpha1.SchemeGroupVersion.String(),
		Kind:       extensionsv1alpha1.ExtensionResource,
		Name:       e.object.Name,
		UID:        e.object.UID,
	}
	err = e.api.Create(ctx, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: e.object.Namespace, Name: name, OwnerReferences: []metav1.OwnerReference{owner}},
		Immutable:  new(true),
		Data:       map[string][]byte{archiveKey: pieces[0]},
	})
	if ctrlclient.IgnoreAlreadyExists(err) != nil {
		return nil, fmt.Errorf("creating the Secret with the hotfixes: %w", err)
	}
	reference := autoscalingv1.CrossVersionObjectReference{APIVersion: "v1", Kind: "Secret", Name: name}
	return []gardencorev1beta1.NamedResourceReference{{Name: "hotfixes", ResourceRef: reference}}, nil
}

// referencedSecrets returns an empty Secret with the name of each of status.resources.
func (e *Extension) referencedSecrets() []*corev1.Secret {
	var secrets []*corev1.Secret
	for _, resource := range e.object.Status.Resources {
		meta := metav1.ObjectMeta{Namespace: e.object.Namespace, Name: resource.ResourceRef.Name}
		secrets = append(secrets, &corev1.Secret{ObjectMeta: meta})
	}
	return secrets
}

func (e *Extension) deleteSecrets(ctx context.Context, secrets []*corev1.Secret) error {
	var failures []error
	for _, secret := range secrets {
		failures = append(failures, ctrlclient.IgnoreNotFound(e.api.Delete(ctx, secret)))
	}
	return errors.Join(failures...)
}
