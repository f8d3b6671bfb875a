package mutants

import (
	"context"

	ctrl "sigs.k8s.io/controller-runtime"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// ShipsOutdatedCRD writes status.phase. Both variants have this code: the buggy one is installed with a CRD that
// predates the field, so the server prunes it.
func ShipsOutdatedCRD(mgr ctrl.Manager, _ Variant) error {
	r := widget.New(mgr)
	return widget.NewBuilder(mgr).Complete(r.ForEachLiveWidget(r.ScaleThen(func(ctx context.Context, w *v1.Widget) error {
		return r.UpdateStatus(ctx, w, func() { w.Status.Replicas, w.Status.Phase = w.Spec.Replicas, "Running" })
	})))
}
