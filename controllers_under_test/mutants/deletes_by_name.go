package mutants

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// DeletesByName finalizes a Widget by deleting its child by name, although that child may belong to a newer Widget.
// The fixed variant deletes only the children of the Widget's UID.
func DeletesByName(mgr ctrl.Manager, v Variant) error {
	r := widget.New(mgr)
	setUp := func(ctx context.Context, w *v1.Widget) error {
		child := widget.NewConfigMap(w, "data")
		var cached corev1.ConfigMap
		switch err := r.Get(ctx, client.ObjectKeyFromObject(child), &cached); {
		case apierrors.IsNotFound(err):
			return r.Create(ctx, child)
		case err != nil || metav1.IsControlledBy(&cached, w):
			return err
		}
		// The cached orphan may already be deleted, which triggers no reconcile.
		return client.IgnoreAlreadyExists(r.Create(ctx, child))
	}
	cleanUp := func(ctx context.Context, w *v1.Widget) error {
		if v == Buggy {
			return client.IgnoreNotFound(r.Delete(ctx, widget.NewConfigMap(w, "data")))
		}
		children, err := r.ListConfigMaps(ctx, w)
		if err != nil {
			return err
		}
		return r.DeleteObjects(ctx, children...)
	}
	return widget.NewBuilder(mgr).Complete(reconcileWithFinalizer(r, setUp, cleanUp))
}
