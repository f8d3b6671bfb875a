package mutants

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	toolscache "k8s.io/client-go/tools/cache"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// TripsOnTombstone type-asserts the object of a delete event, and panics on the tombstone that a relist delivers.
func TripsOnTombstone(mgr ctrl.Manager, v Variant) error {
	onDelete := func(deleted any) {
		if tombstone, ok := deleted.(toolscache.DeletedFinalStateUnknown); ok && v == Fixed {
			deleted = tombstone.Obj
		}
		mgr.GetLogger().Info("child deleted", "name", deleted.(*corev1.ConfigMap).Name)
	}
	informer, err := mgr.GetCache().GetInformer(context.Background(), &corev1.ConfigMap{})
	if err != nil {
		return err
	}
	if _, err := informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{DeleteFunc: onDelete}); err != nil {
		return err
	}
	return widget.New(mgr).SetupWithManager(mgr)
}
