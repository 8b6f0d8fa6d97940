package gardenlet

import (
	"context"
	"slices"

	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"github.com/gardener/gardener/pkg/controllerutils"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

const (
	machineFinalizer = "machine.sapcloud.io/machine-controller"
	// unreadyAnnotation on a MachineDeployment keeps its machines from becoming available.
	unreadyAnnotation = "test.bootstore/unready"
)

// machineController stands in for machine-controller-manager. It does what a provider waits for, and makes no
// machines. A request names only a namespace.
type machineController struct {
	client client.Client
	cache  client.Reader
}

func addMachineController(mgr manager.Manager) error {
	toNamespace := handler.EnqueueRequestsFromMapFunc(func(_ context.Context, object client.Object) []reconcile.Request {
		return []reconcile.Request{{NamespacedName: client.ObjectKey{Namespace: object.GetNamespace()}}}
	})
	return builder.ControllerManagedBy(mgr).
		Named("machines").
		Watches(&machinev1alpha1.MachineDeployment{}, toNamespace).
		Watches(&machinev1alpha1.MachineSet{}, toNamespace).
		Watches(&machinev1alpha1.MachineClass{}, toNamespace).
		Complete(machineController{client: mgr.GetClient(), cache: mgr.GetCache()})
}

// Reconcile implements reconcile.Reconciler.
func (m machineController) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	var deployments machinev1alpha1.MachineDeploymentList
	var sets machinev1alpha1.MachineSetList
	var classes machinev1alpha1.MachineClassList
	for _, list := range []client.ObjectList{&deployments, &sets, &classes} {
		if err := m.cache.List(ctx, list, client.InNamespace(request.Namespace)); err != nil {
			return reconcile.Result{}, err
		}
	}
	for _, deployment := range deployments.Items {
		if err := m.rollOut(ctx, &deployment, sets.Items); err != nil {
			return reconcile.Result{}, err
		}
	}
	for _, set := range sets.Items {
		if err := m.adoptOrDelete(ctx, &set, deployments.Items); err != nil {
			return reconcile.Result{}, err
		}
	}
	return reconcile.Result{}, m.holdCredentials(ctx, request.Namespace, len(classes.Items) > 0)
}

// rollOut gives a deployment a MachineSet for its class, and reports its machines.
func (m machineController) rollOut(
	ctx context.Context, deployment *machinev1alpha1.MachineDeployment, sets []machinev1alpha1.MachineSet,
) error {
	class := deployment.Spec.Template.Spec.Class.Name
	if !slices.ContainsFunc(sets, func(set machinev1alpha1.MachineSet) bool { return set.Name == class }) {
		set := &machinev1alpha1.MachineSet{
			ObjectMeta: metav1.ObjectMeta{
				Namespace: deployment.Namespace,
				Name:      class,
				Labels:    map[string]string{"name": deployment.Name},
			},
			Spec: machinev1alpha1.MachineSetSpec{Template: deployment.Spec.Template},
		}
		if err := controllerutil.SetControllerReference(deployment, set, m.client.Scheme()); err != nil {
			return err
		}
		if err := m.client.Create(ctx, set); client.IgnoreAlreadyExists(err) != nil {
			return err
		}
	}

	var unavailable int32
	if deployment.Annotations[unreadyAnnotation] == "true" {
		unavailable = deployment.Spec.Replicas
	}
	if deployment.Status.ObservedGeneration == deployment.Generation && deployment.Status.UnavailableReplicas == unavailable {
		return nil
	}
	deployment.Status = machinev1alpha1.MachineDeploymentStatus{
		ObservedGeneration:  deployment.Generation,
		Replicas:            deployment.Spec.Replicas,
		UpdatedReplicas:     deployment.Spec.Replicas,
		AvailableReplicas:   deployment.Spec.Replicas - unavailable,
		UnavailableReplicas: unavailable,
		Conditions: []machinev1alpha1.MachineDeploymentCondition{{
			Type:               machinev1alpha1.MachineDeploymentAvailable,
			Status:             machinev1alpha1.ConditionTrue,
			LastUpdateTime:     metav1.Now(),
			LastTransitionTime: metav1.Now(),
		}},
	}
	return client.IgnoreNotFound(m.client.Status().Update(ctx, deployment))
}

// adoptOrDelete deletes a set whose deployment is gone. A restored set has no owner, and waits for its deployment.
func (m machineController) adoptOrDelete(
	ctx context.Context, set *machinev1alpha1.MachineSet, deployments []machinev1alpha1.MachineDeployment,
) error {
	owner := slices.IndexFunc(deployments, func(deployment machinev1alpha1.MachineDeployment) bool {
		return deployment.Name == set.Labels["name"]
	})
	isOwned := len(set.OwnerReferences) > 0
	switch {
	case owner < 0 && isOwned:
		return client.IgnoreNotFound(m.client.Delete(ctx, set))
	case owner >= 0 && !isOwned:
		if err := controllerutil.SetControllerReference(&deployments[owner], set, m.client.Scheme()); err != nil {
			return err
		}
		return m.client.Update(ctx, set)
	default:
		return nil
	}
}

// holdCredentials keeps a finalizer on the cloud's credentials while there are machine classes.
func (m machineController) holdCredentials(ctx context.Context, namespace string, hold bool) error {
	secret := &corev1.Secret{}
	key := client.ObjectKey{Namespace: namespace, Name: v1beta1constants.SecretNameCloudProvider}
	if err := m.client.Get(ctx, key, secret); err != nil {
		return client.IgnoreNotFound(err)
	}
	switch {
	case hold == controllerutil.ContainsFinalizer(secret, machineFinalizer):
		return nil
	case hold:
		return controllerutils.AddFinalizers(ctx, m.client, secret, machineFinalizer)
	default:
		return controllerutils.RemoveFinalizers(ctx, m.client, secret, machineFinalizer)
	}
}
