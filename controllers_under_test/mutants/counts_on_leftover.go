package mutants

import (
	"context"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// CountsOnLeftover treats AlreadyExists as success, although the object may be the child of a deleted Widget that
// the garbage collector is about to delete. The fixed variant adopts it.
func CountsOnLeftover(mgr ctrl.Manager, v Variant) error {
	r := widget.NewUncached(mgr)
	return newWidgetOnlyBuilder(mgr).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
		child := widget.NewConfigMap(w, "config")
		if v == Buggy {
			return client.IgnoreAlreadyExists(r.Create(ctx, child))
		}
		return r.EnsureChild(ctx, w, child)
	}))
}
