package mutants

import (
	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// EditsOldObject strips fields from the old object of an update event before it logs it. In a resync, the old object
// is the one in the cache.
func EditsOldObject(mgr ctrl.Manager, v Variant) error {
	logChanges := predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		old, _ := e.ObjectOld.(*corev1.ConfigMap)
		if v == Fixed {
			old = old.DeepCopy()
		}
		old.OwnerReferences, old.ManagedFields = nil, nil
		mgr.GetLogger().V(1).Info("child changed", "from", old)
		return old.ResourceVersion != e.ObjectNew.GetResourceVersion()
	}}
	return newWidgetOnlyBuilder(mgr).Owns(&corev1.ConfigMap{}, builder.WithPredicates(logChanges)).Complete(widget.New(mgr))
}
