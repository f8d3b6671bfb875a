package mutants

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// OverlaysOldStatus handles a conflict by rereading the Widget and overwriting its status with the stale one. The
// fixed variant reapplies its change to the new status.
func OverlaysOldStatus(mgr ctrl.Manager, v Variant) error {
	r := widget.New(mgr)
	return widget.NewBuilder(mgr).Complete(r.ForEachLiveWidget(r.ScaleThen(func(ctx context.Context, w *v1.Widget) error {
		if !appendHistoryEntry(&w.Status, w.Spec) {
			return nil
		}
		if err := r.Status().Update(ctx, w); !apierrors.IsConflict(err) {
			return client.IgnoreNotFound(err)
		}
		var latest v1.Widget
		if err := mgr.GetAPIReader().Get(ctx, client.ObjectKeyFromObject(w), &latest); err != nil || latest.UID != w.UID {
			return client.IgnoreNotFound(err)
		}
		return r.UpdateStatus(ctx, &latest, func() {
			if v == Buggy {
				latest.Status = w.Status
			} else if latest.Generation == w.Generation {
				appendHistoryEntry(&latest.Status, w.Spec)
			}
		})
	})))
}
