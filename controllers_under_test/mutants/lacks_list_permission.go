package mutants

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// LacksListPermission reads a ServiceAccount through the cache, whose informer lists and watches. Its role allows
// only get, create and update, as in pulp/pulp-operator#601. The fixed variant reads from the API server.
func LacksListPermission(mgr ctrl.Manager, v Variant) error {
	r := widget.NewUncached(mgr)
	if v == Buggy {
		r = widget.New(mgr)
	}
	// Without a watch, only polling restores a deleted ServiceAccount.
	return newWidgetOnlyBuilder(mgr).Complete(reconcilePeriodically(time.Minute, r, func(ctx context.Context, w *v1.Widget) error {
		return r.EnsureChild(ctx, w, &corev1.ServiceAccount{ObjectMeta: widget.NewChildMeta(w, "runner")})
	}))
}
