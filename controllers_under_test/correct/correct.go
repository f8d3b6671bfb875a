// Package correct holds correct controllers whose behavior a checker could mistake for a bug. Each exported function
// adds one to a manager.
package correct

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// requeuePeriodically returns a reconciler that calls syncWidget and requeues after period while the Widget exists.
func requeuePeriodically(period time.Duration, r *widget.Reconciler, syncWidget widget.SyncFunc) reconcile.Func {
	return func(ctx context.Context, req ctrl.Request) (result ctrl.Result, err error) {
		_, err = r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
			if err := syncWidget(ctx, w); err != nil {
				return err
			}
			result.RequeueAfter = period
			return nil
		})(ctx, req)
		return result, err
	}
}

// setUpWithStatusWriter adds the reference controller, with writeStatus in place of its status update.
func setUpWithStatusWriter(mgr ctrl.Manager, writeStatus widget.SyncFunc) error {
	r := widget.New(mgr)
	return widget.NewBuilder(mgr).Complete(r.ForEachLiveWidget(r.ScaleThen(func(ctx context.Context, w *v1.Widget) error {
		return client.IgnoreNotFound(writeStatus(ctx, w))
	})))
}

// deleteJobs deletes jobs and their Pods, which the default propagation policy of a Job would orphan.
func deleteJobs(ctx context.Context, r *widget.Reconciler, jobs []client.Object) error {
	for _, job := range jobs {
		if err := r.Delete(ctx, job, client.PropagationPolicy(metav1.DeletePropagationBackground)); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}
