package mutants

import (
	"context"

	"k8s.io/client-go/util/retry"
	ctrl "sigs.k8s.io/controller-runtime"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// RepeatsUnsureCreate retries a create with generateName after an error, although the first attempt may have
// succeeded. The fixed variant uses a deterministic name.
func RepeatsUnsureCreate(mgr ctrl.Manager, v Variant) error {
	r := widget.NewUncached(mgr)
	return widget.NewBuilder(mgr).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
		children, err := r.ListConfigMaps(ctx, w)
		if err != nil || len(children) > 0 {
			return err
		}
		return retry.OnError(retry.DefaultRetry, func(error) bool { return true }, func() error {
			if v == Buggy {
				return r.Create(ctx, widget.NewGeneratedChild(w))
			}
			return r.EnsureChild(ctx, w, widget.NewConfigMap(w, "config"))
		})
	}))
}
