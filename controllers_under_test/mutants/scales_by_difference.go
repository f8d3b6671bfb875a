package mutants

import (
	"context"

	ctrl "sigs.k8s.io/controller-runtime"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// ScalesByDifference adds or removes as many children as spec.replicas changed by. If the observed child count is
// not the old replica count, the error persists: scaling 1, 5, 2 can end at 0.
func ScalesByDifference(mgr ctrl.Manager, v Variant) error {
	r := widget.New(mgr)
	return widget.NewBuilder(mgr).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
		desiredCount := w.Spec.Replicas
		if v == Buggy {
			children, err := r.ListConfigMaps(ctx, w)
			if err != nil {
				return err
			}
			change := w.Spec.Replicas - w.Status.Replicas
			desiredCount = int32(len(children)) + change
		}
		if err := r.ScaleChildren(ctx, w, desiredCount); err != nil {
			return err
		}
		return r.ReportReady(ctx, w)
	}))
}
