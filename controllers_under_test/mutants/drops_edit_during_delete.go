package mutants

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// DropsEditDuringDelete has two workers, and rolls out no spec while the other finalizes a Widget. It reports the
// generation as observed nevertheless, so that edit is lost. The fixed variant retries.
func DropsEditDuringDelete(mgr ctrl.Manager, v Variant) error {
	r := widget.NewUncached(mgr)
	var finalizingCount atomic.Int32
	setUp := func(ctx context.Context, w *v1.Widget) error {
		isDeferred := w.Status.Phase != "" && finalizingCount.Load() > 0
		if isDeferred && v == Fixed {
			return errors.New("another Widget is being finalized")
		}
		return r.UpdateStatus(ctx, w, func() {
			if w.Status.ObservedGeneration != w.Generation && !isDeferred {
				w.Status.Phase = fmt.Sprintf("%d %s", w.Spec.Replicas, w.Spec.Color)
			}
			w.Status.ObservedGeneration = w.Generation
		})
	}
	cleanUp := func(ctx context.Context, w *v1.Widget) error {
		finalizingCount.Add(1)
		defer finalizingCount.Add(-1)
		for _, phase := range []string{"Draining", "Stopping", "Stopped"} {
			if err := r.UpdateStatus(ctx, w, func() { w.Status.Phase = phase }); err != nil {
				return err
			}
		}
		return nil
	}
	return newWidgetOnlyBuilder(mgr).WithOptions(controller.Options{MaxConcurrentReconciles: 2}).Complete(r.ForEachWidget(func(ctx context.Context, w *v1.Widget) error {
		if w.DeletionTimestamp.IsZero() {
			if err := addFinalizer(ctx, r, w); err != nil {
				return err
			}
			return setUp(ctx, w)
		}
		if !controllerutil.ContainsFinalizer(w, finalizer) {
			return nil
		}
		if err := cleanUp(ctx, w); err != nil {
			return err
		}
		controllerutil.RemoveFinalizer(w, finalizer)
		return client.IgnoreNotFound(r.Update(ctx, w))
	}))
}
