package mutants

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

const finalizer = "corpus.levelcheck.test/cleanup"

// addFinalizer adds the finalizer to w, unless it is present.
func addFinalizer(ctx context.Context, c client.Client, w *v1.Widget) error {
	if !controllerutil.AddFinalizer(w, finalizer) {
		return nil
	}
	return c.Update(ctx, w)
}

// removeFinalizer runs cleanUp and removes the finalizer from w, if it is present.
func removeFinalizer(ctx context.Context, c client.Client, w *v1.Widget, cleanUp widget.SyncFunc) error {
	if !controllerutil.RemoveFinalizer(w, finalizer) {
		return nil
	}
	if err := cleanUp(ctx, w); err != nil {
		return err
	}
	return client.IgnoreNotFound(c.Update(ctx, w))
}

// reconcileWithFinalizer returns a reconciler that adds a finalizer and runs setUp, or runs cleanUp on deletion.
func reconcileWithFinalizer(r *widget.Reconciler, setUp, cleanUp widget.SyncFunc) reconcile.Func {
	return r.ForEachWidget(func(ctx context.Context, w *v1.Widget) error {
		if !w.DeletionTimestamp.IsZero() {
			return removeFinalizer(ctx, r, w, cleanUp)
		}
		if err := addFinalizer(ctx, r, w); err != nil {
			return err
		}
		return setUp(ctx, w)
	})
}
