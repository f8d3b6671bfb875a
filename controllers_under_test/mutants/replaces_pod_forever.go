package mutants

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// ReplacesPodForever marks a Pod as suspect if its create returns an error, and never clears the mark. After one
// lost response it therefore replaces the Pod every 10 seconds. The fixed variant clears the mark once the Pod exists.
func ReplacesPodForever(mgr ctrl.Manager, v Variant) error {
	const gracePeriod = 10 * time.Second
	r, isSuspect := widget.NewUncached(mgr), map[types.UID]bool{}
	return newWidgetOnlyBuilder(mgr).Owns(&corev1.Pod{}).Complete(reconcileWithResult(r, func(ctx context.Context, w *v1.Widget) (ctrl.Result, error) {
		pod := &corev1.Pod{ObjectMeta: widget.NewChildMeta(w, "server"), Spec: widget.NewPodSpec()}
		if err := r.EnsurePod(ctx, w, pod); err != nil {
			isSuspect[w.UID] = true
			return ctrl.Result{}, err
		}
		if v == Fixed {
			delete(isSuspect, w.UID)
		}
		if !isSuspect[w.UID] {
			return ctrl.Result{}, nil
		}
		if remaining := gracePeriod - time.Since(pod.CreationTimestamp.Time); remaining > 0 {
			return ctrl.Result{RequeueAfter: remaining}, nil
		}
		return ctrl.Result{}, r.DeleteObjects(ctx, pod)
	}))
}
