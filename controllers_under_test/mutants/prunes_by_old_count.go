package mutants

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// PrunesByOldCount deletes volumes based on the cached replica count, which can be stale after a restart. The fixed
// variant reads the Widget from the API server.
func PrunesByOldCount(mgr ctrl.Manager, v Variant) error {
	r := widget.New(mgr)
	widgets := r
	if v == Fixed {
		widgets = widget.NewUncached(mgr)
	}
	return newWidgetOnlyBuilder(mgr).Owns(&corev1.PersistentVolumeClaim{}).Complete(widgets.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
		if err := r.EnsureVolumes(ctx, w); err != nil {
			return err
		}
		return r.PruneChildren(ctx, w, &corev1.PersistentVolumeClaimList{}, w.Spec.Replicas)
	}))
}
