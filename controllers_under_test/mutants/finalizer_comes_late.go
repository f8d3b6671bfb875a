package mutants

import (
	"context"

	ctrl "sigs.k8s.io/controller-runtime"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// FinalizerComesLate creates its bucket before it adds the finalizer. If the Widget is deleted in between, the
// bucket leaks.
func FinalizerComesLate(mgr ctrl.Manager, v Variant) error {
	cloud, err := newBucketClient(mgr)
	if err != nil {
		return err
	}
	r := widget.New(mgr)
	if v == Fixed {
		return newWidgetOnlyBuilder(mgr).Complete(reconcileWithFinalizer(r, cloud.ensureBucket, cloud.deleteBucket))
	}
	return newWidgetOnlyBuilder(mgr).Complete(r.ForEachWidget(func(ctx context.Context, w *v1.Widget) error {
		if !w.DeletionTimestamp.IsZero() {
			return removeFinalizer(ctx, r, w, cloud.deleteBucket)
		}
		if err := cloud.ensureBucket(ctx, w); err != nil {
			return err
		}
		return addFinalizer(ctx, r, w)
	}))
}
