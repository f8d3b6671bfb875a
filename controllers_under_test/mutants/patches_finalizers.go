package mutants

import (
	"context"
	"errors"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// PatchesFinalizers has two controllers that each add and remove a finalizer with a merge patch. Either can drop or
// restore the other's finalizer.
func PatchesFinalizers(mgr ctrl.Manager, v Variant) error {
	r := widget.New(mgr)
	addController := func(name string) error {
		return newWidgetOnlyBuilder(mgr).Named(name).Complete(r.ForEachWidget(func(ctx context.Context, w *v1.Widget) error {
			patch, change := newMergePatch(w, v), controllerutil.AddFinalizer
			if !w.DeletionTimestamp.IsZero() {
				change = controllerutil.RemoveFinalizer
			}
			if !change(w, v1.GroupVersion.Group+"/"+name) {
				return nil
			}
			return client.IgnoreNotFound(r.Patch(ctx, w, patch))
		}))
	}
	return errors.Join(addController("network"), addController("storage"))
}
