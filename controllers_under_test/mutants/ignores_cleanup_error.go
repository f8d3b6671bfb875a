package mutants

import (
	"context"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// IgnoresCleanupError deletes a volume claim in its finalizer, and removes the finalizer even if that delete fails.
// The claim leaks only after a fault, so it is not retained on purpose.
func IgnoresCleanupError(mgr ctrl.Manager, v Variant) error {
	r := widget.NewUncached(mgr)
	setUp := func(ctx context.Context, w *v1.Widget) error {
		claim := widget.NewVolumeClaim(w, 0)
		claim.OwnerReferences = nil
		return client.IgnoreAlreadyExists(r.Create(ctx, claim))
	}
	cleanUp := func(ctx context.Context, w *v1.Widget) error {
		if err := r.Delete(ctx, widget.NewVolumeClaim(w, 0)); v == Fixed {
			return client.IgnoreNotFound(err)
		}
		return nil
	}
	return newWidgetOnlyBuilder(mgr).Complete(reconcileWithFinalizer(r, setUp, cleanUp))
}
