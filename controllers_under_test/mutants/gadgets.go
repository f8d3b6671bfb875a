package mutants

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/levelcheck/levelcheck/controllers_under_test/api/gadget"
)

// gadgetSyncFunc reconciles a live Gadget that has already been read.
type gadgetSyncFunc func(context.Context, *gadget.Gadget) error

// newGadgetBuilder returns a controller builder that watches Gadgets and their ConfigMaps.
func newGadgetBuilder(mgr ctrl.Manager) *ctrl.Builder {
	return ctrl.NewControllerManagedBy(mgr).For(&gadget.Gadget{}).Owns(&corev1.ConfigMap{})
}

func forEachLiveGadget(c client.Client, syncGadget gadgetSyncFunc) reconcile.Reconciler {
	return reconcile.AsReconciler(c, syncGadget)
}

func (f gadgetSyncFunc) Reconcile(ctx context.Context, g *gadget.Gadget) (ctrl.Result, error) {
	if !g.DeletionTimestamp.IsZero() {
		return ctrl.Result{}, nil
	}
	return ctrl.Result{}, f(ctx, g)
}

// ensureGadgetConfig creates or updates the ConfigMap that has the name of g, with the changes that edit makes.
func ensureGadgetConfig(ctx context.Context, c client.Client, g *gadget.Gadget, edit func(*corev1.ConfigMap)) error {
	child := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: g.Namespace, Name: g.Name}}
	_, err := ctrl.CreateOrUpdate(ctx, c, child, func() error {
		edit(child)
		return ctrl.SetControllerReference(g, child, c.Scheme())
	})
	return err
}
