package mutants

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// FiltersEveryWatch applies a generation predicate to all watches, so it misses the status updates of its
// Deployment. The fixed variant filters only Widget events.
func FiltersEveryWatch(mgr ctrl.Manager, v Variant) error {
	controller := newWidgetOnlyBuilder(mgr, widget.SpecChangedPredicate).Owns(&appsv1.Deployment{})
	if v == Buggy {
		controller.WithEventFilter(widget.SpecChangedPredicate)
	}
	r := widget.New(mgr)
	return controller.Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
		child := widget.NewDeployment(w)
		if err := r.EnsureChild(ctx, w, child, func() { child.Spec.Replicas = new(w.Spec.Replicas) }); err != nil {
			return err
		}
		// Always update: a stale copy then causes a conflict, which a comparison with it would hide.
		w.Status.Replicas = child.Status.ReadyReplicas
		return client.IgnoreNotFound(r.Status().Update(ctx, w))
	}))
}
