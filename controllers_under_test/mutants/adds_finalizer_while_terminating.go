package mutants

import (
	"context"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// AddsFinalizerWhileTerminating adds its finalizer before it checks the deletionTimestamp, as in
// kubernetes-sigs/cluster-api#8946. While another finalizer retains the Widget, the server rejects that in every
// reconcile.
func AddsFinalizerWhileTerminating(mgr ctrl.Manager, v Variant) error {
	r := widget.New(mgr)
	return widget.NewBuilder(mgr).Complete(r.ForEachWidget(func(ctx context.Context, w *v1.Widget) error {
		if v == Buggy || w.DeletionTimestamp.IsZero() {
			if err := addFinalizer(ctx, r, w); err != nil {
				return client.IgnoreNotFound(err)
			}
		}
		if w.DeletionTimestamp.IsZero() {
			return r.SyncWidget(ctx, w)
		}
		return removeFinalizer(ctx, r, w, func(context.Context, *v1.Widget) error { return nil })
	}))
}
