package mutants

import (
	"context"

	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// ForgetsHalfDone marks a Widget as set up before it creates the child, and tracks the pending child only in memory,
// so a crash loses it. The fixed variant creates the child first.
func ForgetsHalfDone(mgr ctrl.Manager, v Variant) error {
	const done = "SetUp"
	r := widget.NewUncached(mgr)
	isChildPending := map[types.UID]bool{}
	return newWidgetOnlyBuilder(mgr).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
		if w.Status.Phase == done && !isChildPending[w.UID] {
			return nil
		}
		markDone := func() error { return r.UpdateStatus(ctx, w, func() { w.Status.Phase = done }) }
		if isChildPending[w.UID] = true; v == Buggy {
			if err := markDone(); err != nil {
				return err
			}
		}
		if err := r.EnsureChild(ctx, w, widget.NewConfigMap(w, "config")); err != nil {
			return err
		}
		delete(isChildPending, w.UID)
		return markDone()
	}))
}
