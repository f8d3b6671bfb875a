package mutants

import (
	"time"

	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/controller"

	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// BacksOffForHour has a rate limiter whose first delay is an hour. The fixed variant has the default one.
func BacksOffForHour(mgr ctrl.Manager, v Variant) error {
	var options controller.Options
	if v == Buggy {
		options.RateLimiter = workqueue.NewTypedItemExponentialFailureRateLimiter[ctrl.Request](time.Hour, time.Hour)
	}
	return widget.NewBuilder(mgr).WithOptions(options).Complete(widget.New(mgr))
}
