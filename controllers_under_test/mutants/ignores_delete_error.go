package mutants

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// IgnoresDeleteError discards the error from deleting a surplus child. Its status update triggers one more reconcile,
// which hides a single failure. The fixed variant returns the error.
func IgnoresDeleteError(mgr ctrl.Manager, v Variant) error {
	r := widget.New(mgr)
	return widget.NewBuilder(mgr).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
		for i := range w.Spec.Replicas {
			if err := r.EnsureConfigMap(ctx, w, widget.NewConfigMap(w, i)); err != nil {
				return err
			}
		}
		if err := r.PruneChildren(ctx, w, &corev1.ConfigMapList{}, w.Spec.Replicas); err != nil && v == Fixed {
			return err
		}
		return r.ReportReady(ctx, w)
	}))
}
