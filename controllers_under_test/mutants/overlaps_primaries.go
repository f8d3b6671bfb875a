package mutants

import (
	"context"
	"slices"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// OverlapsPrimaries replaces a child that must be unique, and creates the new one before it deletes the old one.
func OverlapsPrimaries(mgr ctrl.Manager, v Variant) error {
	r := widget.NewUncached(mgr)
	return widget.NewBuilder(mgr).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
		primary := widget.NewConfigMap(w, w.Spec.Color)
		if v == Buggy {
			if err := r.EnsureChild(ctx, w, primary); err != nil {
				return err
			}
		}
		children, err := r.ListConfigMaps(ctx, w)
		if err != nil {
			return err
		}
		old := slices.DeleteFunc(children, func(child client.Object) bool { return child.GetName() == primary.Name })
		if err := r.DeleteObjects(ctx, old...); err != nil {
			return err
		}
		return r.EnsureChild(ctx, w, primary)
	}))
}
