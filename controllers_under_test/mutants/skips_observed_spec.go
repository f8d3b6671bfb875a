package mutants

import (
	"context"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// SkipsObservedSpec has the defect of StampsUnreadGeneration, and skips a generation that it has reported as
// observed. An edit during a reconcile is therefore never applied.
func SkipsObservedSpec(mgr ctrl.Manager, v Variant) error {
	r := widget.NewUncached(mgr)
	return newWidgetOnlyBuilder(mgr).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
		if w.Status.ObservedGeneration == w.Generation {
			return nil
		}
		if err := r.ScaleChildren(ctx, w, w.Spec.Replicas); err != nil {
			return err
		}
		if v == Buggy {
			if err := r.Get(ctx, client.ObjectKeyFromObject(w), w); err != nil {
				return client.IgnoreNotFound(err)
			}
		}
		return r.ReportReady(ctx, w)
	}))
}
