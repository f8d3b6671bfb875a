package mutants

import (
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// MissesRecreatedWidget filters updates by generation alone. A relist delivers a delete and a re-create as one
// update with equal generations, so the new Widget is never reconciled. The fixed variant also compares UIDs.
func MissesRecreatedWidget(mgr ctrl.Manager, v Variant) error {
	r, filter := widget.NewUncached(mgr), widget.SpecChangedPredicate
	if v == Buggy {
		filter = predicate.GenerationChangedPredicate{}
	}
	return newWidgetOnlyBuilder(mgr, filter).Complete(r.ForEachLiveWidget(r.ReportReady))
}
