package mutants

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// CleanupDeletesLiveChild starts a cleanup of surplus children when a Widget is 10 minutes old. Its bound is off by
// one, so it deletes the last live child, which the next reconcile creates again. Nothing fails before that requeue.
func CleanupDeletesLiveChild(mgr ctrl.Manager, v Variant) error {
	const cleanupDelay = 10 * time.Minute
	r := widget.New(mgr)
	return widget.NewBuilder(mgr).Complete(reconcileWithResult(r, func(ctx context.Context, w *v1.Widget) (ctrl.Result, error) {
		if err := r.SyncWidget(ctx, w); err != nil || time.Since(w.CreationTimestamp.Time) < cleanupDelay {
			return ctrl.Result{RequeueAfter: cleanupDelay}, err
		}
		keptCount := w.Spec.Replicas
		if v == Buggy {
			keptCount--
		}
		return ctrl.Result{}, r.PruneChildren(ctx, w, &corev1.ConfigMapList{}, keptCount)
	}))
}
