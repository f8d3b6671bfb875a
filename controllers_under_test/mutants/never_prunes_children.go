package mutants

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// NeverPrunesChildren creates one ConfigMap per replica, and deletes none when spec.replicas decreases.
func NeverPrunesChildren(mgr ctrl.Manager, v Variant) error {
	r := widget.New(mgr)
	return widget.NewBuilder(mgr).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
		for i := range w.Spec.Replicas {
			if err := r.EnsureChild(ctx, w, widget.NewConfigMap(w, i)); err != nil {
				return err
			}
		}
		if v == Buggy {
			return nil
		}
		return r.PruneChildren(ctx, w, &corev1.ConfigMapList{}, w.Spec.Replicas)
	}))
}
