package mutants

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// StoresPhaseLate scales down and then records in the status that the volumes must be released. If that write is
// lost, the volumes leak. The fixed variant writes the phase first.
func StoresPhaseLate(mgr ctrl.Manager, v Variant) error {
	const releasing = "Releasing"
	r := widget.NewUncached(mgr)
	setPhase := func(ctx context.Context, w *v1.Widget, phase string) error {
		return r.UpdateStatus(ctx, w, func() { w.Status.Phase = phase })
	}
	return newWidgetOnlyBuilder(mgr).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
		excess, err := r.ListExcessChildren(ctx, w, &corev1.ConfigMapList{}, w.Spec.Replicas)
		if err != nil {
			return err
		}
		if len(excess) > 0 && v == Fixed {
			if err := setPhase(ctx, w, releasing); err != nil {
				return err
			}
		}
		if err := r.ScaleChildren(ctx, w, w.Spec.Replicas); err != nil {
			return err
		}
		if len(excess) > 0 && v == Buggy {
			return setPhase(ctx, w, releasing)
		}
		if w.Status.Phase == releasing {
			if err := r.PruneChildren(ctx, w, &corev1.PersistentVolumeClaimList{}, w.Spec.Replicas); err != nil {
				return err
			}
		}
		if err := r.EnsureVolumes(ctx, w); err != nil {
			return err
		}
		return setPhase(ctx, w, "")
	}))
}
