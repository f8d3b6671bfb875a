package mutants

import (
	"context"

	ctrl "sigs.k8s.io/controller-runtime"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// CountsPasses counts each reconcile as a new revision of the spec.
func CountsPasses(mgr ctrl.Manager, v Variant) error {
	r := widget.New(mgr)
	return newWidgetOnlyBuilder(mgr, widget.SpecChangedPredicate).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
		return r.UpdateStatus(ctx, w, func() {
			if v == Buggy || w.Status.ObservedGeneration != w.Generation {
				w.Status.Revisions++
			}
			w.Status.ObservedGeneration = w.Generation
		})
	}))
}
