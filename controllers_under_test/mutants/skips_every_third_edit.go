package mutants

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// SkipsEveryThirdEdit records a checkpoint in the status at every third edit, and returns in the expectation that
// this write triggers a reconcile. Its predicate drops that event. Any later action on the Widget masks the failure.
func SkipsEveryThirdEdit(mgr ctrl.Manager, v Variant) error {
	r := widget.NewUncached(mgr)
	return newWidgetOnlyBuilder(mgr, widget.SpecChangedPredicate).Owns(&corev1.ConfigMap{}).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
		if checkpoint := (w.Generation - 1) / 3; w.Status.Revisions != checkpoint {
			if err := r.UpdateStatus(ctx, w, func() { w.Status.Revisions = checkpoint }); err != nil || v == Buggy {
				return err
			}
		}
		return r.ScaleChildren(ctx, w, w.Spec.Replicas)
	}))
}
