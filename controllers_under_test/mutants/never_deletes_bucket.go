package mutants

import (
	"context"

	ctrl "sigs.k8s.io/controller-runtime"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// NeverDeletesBucket removes its finalizer without deleting the Widget's bucket, so the bucket leaks in every run.
func NeverDeletesBucket(mgr ctrl.Manager, v Variant) error {
	cloud, err := newBucketClient(mgr)
	if err != nil {
		return err
	}
	cleanUp := cloud.deleteBucket
	if v == Buggy {
		cleanUp = func(context.Context, *v1.Widget) error { return nil }
	}
	return newWidgetOnlyBuilder(mgr).Complete(reconcileWithFinalizer(widget.NewUncached(mgr), cloud.ensureBucket, cleanUp))
}
