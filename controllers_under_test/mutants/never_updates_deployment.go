package mutants

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"
	ctrl "sigs.k8s.io/controller-runtime"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// NeverUpdatesDeployment creates its Deployment from the spec and never updates it, as in stacklok/toolhive#4237.
func NeverUpdatesDeployment(mgr ctrl.Manager, v Variant) error {
	r := widget.New(mgr)
	return newWidgetOnlyBuilder(mgr).Owns(&appsv1.Deployment{}).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
		deployment := widget.NewDeployment(w)
		return r.EnsureChild(ctx, w, deployment, func() {
			if v == Fixed {
				deployment.Spec.Replicas = new(w.Spec.Replicas)
			}
		})
	}))
}
