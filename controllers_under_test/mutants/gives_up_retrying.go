package mutants

import (
	"context"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// GivesUpRetrying drops a Widget from its queue after more than five consecutive failures.
func GivesUpRetrying(mgr ctrl.Manager, v Variant) error {
	r := widget.New(mgr)
	failures := map[ctrl.Request]int{}
	return widget.NewBuilder(mgr).Complete(reconcile.Func(func(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
		result, err := r.Reconcile(ctx, req)
		failures[req]++
		if err == nil || v == Buggy && failures[req] > 5 {
			delete(failures, req)
			return result, nil
		}
		return result, err
	}))
}
