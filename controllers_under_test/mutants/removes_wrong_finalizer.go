package mutants

import (
	"context"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// RemovesWrongFinalizer adds a finalizer in a subdomain of kubernetes.io, as Kubernetes SIG projects do, and on
// deletion removes one with another name.
func RemovesWrongFinalizer(mgr ctrl.Manager, v Variant) error {
	const addedFinalizer = "widget.kubernetes.io/cleanup"
	r, removedFinalizer := widget.New(mgr), addedFinalizer
	if v == Buggy {
		removedFinalizer = "widgets.kubernetes.io/cleanup"
	}
	return newWidgetOnlyBuilder(mgr).Complete(r.ForEachWidget(func(ctx context.Context, w *v1.Widget) error {
		isLive := w.DeletionTimestamp.IsZero()
		if isLive && controllerutil.AddFinalizer(w, addedFinalizer) || !isLive && controllerutil.RemoveFinalizer(w, removedFinalizer) {
			return client.IgnoreNotFound(r.Update(ctx, w))
		}
		return nil
	}))
}
