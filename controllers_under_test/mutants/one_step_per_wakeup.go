package mutants

import (
	"context"

	ctrl "sigs.k8s.io/controller-runtime"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// OneStepPerWakeup adds one child per reconcile, and nothing triggers the next reconcile. The fixed variant adds all
// missing children.
func OneStepPerWakeup(mgr ctrl.Manager, v Variant) error {
	r := widget.NewUncached(mgr)
	return newWidgetOnlyBuilder(mgr).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
		desiredCount := w.Spec.Replicas
		if v == Buggy {
			children, err := r.ListConfigMaps(ctx, w)
			if err != nil {
				return err
			}
			desiredCount = min(desiredCount, int32(len(children))+1)
		}
		return r.ScaleChildren(ctx, w, desiredCount)
	}))
}
