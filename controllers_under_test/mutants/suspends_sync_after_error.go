package mutants

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// SuspendsSyncAfterError writes a heartbeat every minute. After one error it leaves the children unchanged for an
// hour, while the heartbeat continues. The fixed variant retries with the default back-off.
func SuspendsSyncAfterError(mgr ctrl.Manager, v Variant) error {
	const period = time.Minute
	r, resumeTimes := widget.New(mgr), map[types.UID]time.Time{}
	return widget.NewBuilder(mgr).Complete(reconcilePeriodically(period, r, func(ctx context.Context, w *v1.Widget) error {
		if !time.Now().Before(resumeTimes[w.UID]) {
			if err := r.ScaleChildren(ctx, w, w.Spec.Replicas); err != nil {
				if v == Buggy {
					resumeTimes[w.UID] = time.Now().Add(time.Hour)
				}
				return err
			}
		}
		return r.UpdateStatus(ctx, w, func() {
			if w.Status.Heartbeat == nil || time.Since(w.Status.Heartbeat.Time) >= period {
				w.Status.Heartbeat = new(metav1.Now())
			}
		})
	}))
}
