package mutants

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// SelectsByWrongLabel keeps its finalizer until the children that are labeled with the Widget's name are gone, but
// selects them by the label "color". The Widget named red therefore waits for the children of every red Widget.
func SelectsByWrongLabel(mgr ctrl.Manager, v Variant) error {
	r, selectorKey := widget.NewUncached(mgr), "widget"
	if v == Buggy {
		selectorKey = "color"
	}
	setUp := func(ctx context.Context, w *v1.Widget) error {
		child := widget.NewConfigMap(w, "config")
		return r.EnsureChild(ctx, w, child, func() { child.Labels = map[string]string{"widget": w.Name, "color": w.Spec.Color} })
	}
	cleanUp := func(ctx context.Context, w *v1.Widget) error {
		children, err := r.ListConfigMaps(ctx, w)
		if err != nil || controllerutil.ContainsFinalizer(w, metav1.FinalizerOrphanDependents) {
			return err
		}
		if err := r.DeleteObjects(ctx, children...); err != nil {
			return err
		}
		var remaining corev1.ConfigMapList
		if err := r.List(ctx, &remaining, client.InNamespace(w.Namespace), client.MatchingLabels{selectorKey: w.Name}); err != nil {
			return err
		}
		if slices.ContainsFunc(remaining.Items, func(child corev1.ConfigMap) bool { return metav1.GetControllerOf(&child) != nil }) {
			return errors.New("children still exist")
		}
		return nil
	}
	return widget.NewBuilder(mgr).Complete(reconcileWithFinalizer(r, setUp, cleanUp))
}
