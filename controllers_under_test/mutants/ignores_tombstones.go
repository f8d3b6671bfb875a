package mutants

import (
	"context"
	"maps"

	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// IgnoresTombstones deletes an outdated child, and creates its replacement on the delete event. It drops the delete
// events whose final state is unknown, which a relist delivers, so the child stays missing.
func IgnoresTombstones(mgr ctrl.Manager, v Variant) error {
	r := widget.NewUncached(mgr)
	filter := predicate.Funcs{DeleteFunc: func(e event.DeleteEvent) bool { return v == Fixed || !e.DeleteStateUnknown }}
	return newWidgetOnlyBuilder(mgr).Owns(&corev1.ConfigMap{}, builder.WithPredicates(filter)).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
		child := widget.NewConfigMap(w, "config")
		child.Data = buildConfigMapData(w)
		if err := r.EnsureChild(ctx, w, child); err != nil || maps.Equal(child.Data, buildConfigMapData(w)) {
			return err
		}
		return r.DeleteObjects(ctx, child)
	}))
}
