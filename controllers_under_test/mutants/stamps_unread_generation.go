package mutants

import (
	"context"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// StampsUnreadGeneration rereads the Widget to avoid a conflict, and reports the generation of that copy, whose spec
// it has not reconciled.
func StampsUnreadGeneration(mgr ctrl.Manager, v Variant) error {
	r := widget.New(mgr)
	return widget.NewBuilder(mgr).Complete(r.ForEachLiveWidget(r.ScaleThen(func(ctx context.Context, w *v1.Widget) error {
		var latest v1.Widget
		if err := r.Get(ctx, client.ObjectKeyFromObject(w), &latest); err != nil || latest.UID != w.UID {
			return client.IgnoreNotFound(err)
		}
		return r.UpdateStatus(ctx, &latest, func() {
			latest.Status.ObservedGeneration = w.Generation
			if v == Buggy {
				latest.Status.ObservedGeneration = latest.Generation
			}
		})
	})))
}
