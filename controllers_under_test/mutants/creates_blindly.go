package mutants

import (
	"context"

	ctrl "sigs.k8s.io/controller-runtime"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// CreatesBlindly creates its child unconditionally, so every reconcile after the first fails.
func CreatesBlindly(mgr ctrl.Manager, v Variant) error {
	r := widget.New(mgr)
	return widget.NewBuilder(mgr).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
		child := widget.NewConfigMap(w, "config")
		if v == Buggy {
			return r.Create(ctx, child)
		}
		return r.EnsureChild(ctx, w, child)
	}))
}
