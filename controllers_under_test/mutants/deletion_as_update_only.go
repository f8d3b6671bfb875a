package mutants

import (
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// DeletionAsUpdateOnly handles a deletion only as an update event. After a restart, a terminating Widget arrives as
// a create event.
func DeletionAsUpdateOnly(mgr ctrl.Manager, v Variant) error {
	cloud, err := newBucketClient(mgr)
	if err != nil {
		return err
	}
	var filter predicate.Funcs
	if v == Buggy {
		filter.CreateFunc = func(e event.CreateEvent) bool { return e.Object.GetDeletionTimestamp().IsZero() }
	}
	return newWidgetOnlyBuilder(mgr, filter).Complete(reconcileWithFinalizer(widget.New(mgr), cloud.ensureBucket, cloud.deleteBucket))
}
