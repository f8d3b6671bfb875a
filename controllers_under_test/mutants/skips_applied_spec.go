package mutants

import (
	"context"

	ctrl "sigs.k8s.io/controller-runtime"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// SkipsAppliedSpec returns early if it has already applied the current spec, so it never repairs drift, as in
// kubernetes-sigs/cluster-api-operator#589.
func SkipsAppliedSpec(mgr ctrl.Manager, v Variant) error {
	r := widget.NewUncached(mgr)
	return widget.NewBuilder(mgr).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
		if v == Buggy && w.Status.ObservedGeneration == w.Generation {
			return nil
		}
		return r.SyncWidget(ctx, w)
	}))
}
