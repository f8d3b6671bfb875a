package mutants

import (
	"context"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// InitializesWithFinalizer creates its "seed" ConfigMap only in the reconcile that adds its finalizer, so a Widget that
// is restored from a backup never gets one. Its Config declares that drift is not repaired. The fixed variant ensures
// the ConfigMap in every reconcile.
func InitializesWithFinalizer(mgr ctrl.Manager, v Variant) error {
	const finalizer = "corpus.levelcheck.test/initialized"
	r := widget.NewUncached(mgr)
	return widget.NewBuilder(mgr).Complete(r.ForEachWidget(func(ctx context.Context, w *v1.Widget) error {
		if !w.DeletionTimestamp.IsZero() {
			if !controllerutil.RemoveFinalizer(w, finalizer) {
				return nil
			}
			return client.IgnoreNotFound(r.Update(ctx, w))
		}
		isNew := controllerutil.AddFinalizer(w, finalizer)
		if isNew || v == Fixed {
			if err := r.EnsureChild(ctx, w, widget.NewConfigMap(w, "seed")); err != nil || !isNew {
				return err
			}
			return r.Update(ctx, w)
		}
		return nil
	}))
}
