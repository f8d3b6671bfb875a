package mutants

import (
	"context"
	"slices"
	"time"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// AccumulatesSnapshots creates a ConfigMap every 30 seconds, and deletes none. The fixed variant keeps the last two.
func AccumulatesSnapshots(mgr ctrl.Manager, v Variant) error {
	const periodSeconds = 30
	r := widget.New(mgr)
	return widget.NewBuilder(mgr).Complete(reconcilePeriodically(periodSeconds*time.Second, r, func(ctx context.Context, w *v1.Widget) error {
		ordinal := int32(time.Now().Unix() / periodSeconds)
		if err := r.EnsureChild(ctx, w, widget.NewConfigMap(w, ordinal)); err != nil || v == Buggy {
			return err
		}
		snapshots, err := r.ListConfigMaps(ctx, w)
		if err != nil {
			return err
		}
		return r.DeleteObjects(ctx, slices.DeleteFunc(snapshots, func(snapshot client.Object) bool { return widget.ParseOrdinal(snapshot) > ordinal-2 })...)
	}))
}
