package mutants

import (
	"context"
	"errors"
	"time"

	ctrl "sigs.k8s.io/controller-runtime"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// TakesTimeoutAsFinal sets a timeout on its write, and mistakes DeadlineExceeded for a shutdown, so it does not
// retry.
func TakesTimeoutAsFinal(mgr ctrl.Manager, v Variant) error {
	r := widget.New(mgr)
	return widget.NewBuilder(mgr).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
		ctx, cancel := context.WithTimeout(ctx, 1500*time.Millisecond)
		defer cancel()
		err := r.EnsureConfigMap(ctx, w, widget.NewConfigMap(w, "config"))
		if v == Buggy && errors.Is(err, context.DeadlineExceeded) {
			return nil
		}
		return err
	}))
}
