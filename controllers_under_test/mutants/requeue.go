package mutants

import (
	"context"
	"time"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// resultFunc is a widget.SyncFunc that can request a requeue.
type resultFunc func(context.Context, *v1.Widget) (ctrl.Result, error)

// reconcileWithResult returns a reconciler that calls syncWidget for a live Widget, and returns its result.
func reconcileWithResult(r *widget.Reconciler, syncWidget resultFunc) reconcile.Func {
	return func(ctx context.Context, req ctrl.Request) (result ctrl.Result, err error) {
		_, err = r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) (err error) {
			result, err = syncWidget(ctx, w)
			return err
		})(ctx, req)
		if err != nil {
			return ctrl.Result{}, err
		}
		return result, nil
	}
}

// reconcilePeriodically returns a reconciler that calls syncWidget for a live Widget, and requeues after period.
func reconcilePeriodically(period time.Duration, r *widget.Reconciler, syncWidget widget.SyncFunc) reconcile.Func {
	return reconcileWithResult(r, func(ctx context.Context, w *v1.Widget) (ctrl.Result, error) {
		return ctrl.Result{RequeueAfter: period}, syncWidget(ctx, w)
	})
}
