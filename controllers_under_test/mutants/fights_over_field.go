package mutants

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// FightsOverField applies a size of 5 to its child, which the autoscaler sets to 3. The fixed variant omits the
// field.
func FightsOverField(mgr ctrl.Manager, v Variant) error {
	r := widget.New(mgr)
	return widget.NewBuilder(mgr).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
		child := widget.NewApplyConfiguration(w, "config")
		if v == Buggy {
			child.WithData(map[string]string{"size": "5"})
		}
		return r.Apply(ctx, child, client.FieldOwner("widget"), client.ForceOwnership)
	}))
}

// SetUpAutoscaler adds the correct controller that FightsOverField conflicts with.
func SetUpAutoscaler(mgr ctrl.Manager) error {
	c := mgr.GetClient()
	return ctrl.NewControllerManagedBy(mgr).For(&corev1.ConfigMap{}).Complete(reconcile.AsReconciler(c, autoscaler{c}))
}

type autoscaler struct{ client.Client }

func (a autoscaler) Reconcile(ctx context.Context, child *corev1.ConfigMap) (ctrl.Result, error) {
	if child.Data["size"] == "3" || metav1.GetControllerOf(child) == nil {
		return ctrl.Result{}, nil
	}
	patch := client.RawPatch(types.MergePatchType, []byte(`{"data":{"size":"3"}}`))
	return ctrl.Result{}, client.IgnoreNotFound(a.Patch(ctx, child, patch, client.FieldOwner("autoscaler")))
}
