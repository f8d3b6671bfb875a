package mutants

import (
	"context"

	coordinationv1 "k8s.io/api/coordination/v1"
	ctrl "sigs.k8s.io/controller-runtime"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// NeverUpdatesLease maintains a Lease as its product, with a duration that follows spec.replicas, and sets that
// duration only once.
func NeverUpdatesLease(mgr ctrl.Manager, v Variant) error {
	r := widget.New(mgr)
	return newWidgetOnlyBuilder(mgr).Owns(&coordinationv1.Lease{}).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
		lease := &coordinationv1.Lease{ObjectMeta: widget.NewChildMeta(w, "lock")}
		return r.EnsureChild(ctx, w, lease, func() {
			if v == Fixed || lease.Spec.LeaseDurationSeconds == nil {
				lease.Spec.LeaseDurationSeconds = new(15 + w.Spec.Replicas)
			}
		})
	}))
}
