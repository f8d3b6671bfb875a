package mutants

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	ctrl "sigs.k8s.io/controller-runtime"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// AssumesTimeoutNotApplied repeats a create with generateName after status 504, although the server may have applied
// it. The fixed variant returns the error, so that the next reconcile lists the children first.
func AssumesTimeoutNotApplied(mgr ctrl.Manager, v Variant) error {
	r := widget.NewUncached(mgr)
	return widget.NewBuilder(mgr).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
		if children, err := r.ListConfigMaps(ctx, w); err != nil || len(children) > 0 {
			return err
		}
		err := r.Create(ctx, widget.NewGeneratedChild(w))
		if v == Buggy && apierrors.IsTimeout(err) {
			return r.Create(ctx, widget.NewGeneratedChild(w))
		}
		return err
	}))
}
