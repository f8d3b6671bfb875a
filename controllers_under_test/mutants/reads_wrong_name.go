package mutants

import (
	"context"
	"time"

	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// ReadsWrongName verifies its child under the Widget's name instead of the child's, so every reconcile fails. Its
// rate limiter starts at 5 seconds, so few failures occur in a minute.
func ReadsWrongName(mgr ctrl.Manager, v Variant) error {
	r := widget.NewUncached(mgr)
	options := controller.Options{RateLimiter: workqueue.NewTypedItemExponentialFailureRateLimiter[ctrl.Request](5*time.Second, 5*time.Minute)}
	return widget.NewBuilder(mgr).WithOptions(options).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
		child := widget.NewConfigMap(w, "config")
		if err := r.EnsureConfigMap(ctx, w, child); err != nil {
			return err
		}
		key := client.ObjectKeyFromObject(child)
		if v == Buggy {
			key.Name = w.Name
		}
		if err := r.Get(ctx, key, child); err != nil {
			return err
		}
		return r.ReportReady(ctx, w)
	}))
}
