package mutants

import (
	"context"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// UpdatesStatusViaMainResource sends its status with Update instead of Status().Update, so the server discards it.
func UpdatesStatusViaMainResource(mgr ctrl.Manager, v Variant) error {
	r := widget.New(mgr)
	return widget.NewBuilder(mgr).Complete(r.ForEachLiveWidget(r.ScaleThen(func(ctx context.Context, w *v1.Widget) error {
		if v == Fixed {
			return r.ReportReady(ctx, w)
		}
		widget.MarkReady(w)
		return client.IgnoreNotFound(r.Update(ctx, w))
	})))
}
