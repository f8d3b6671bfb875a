package mutants

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// DeletesOldChildrenOnStart deletes, in its first reconcile of a Widget, the children that are older than 5 minutes,
// as if an earlier process had abandoned them. The fixed variant deletes only those that the spec does not request.
func DeletesOldChildrenOnStart(mgr ctrl.Manager, v Variant) error {
	r, isCleaned := widget.New(mgr), map[types.UID]bool{}
	return widget.NewBuilder(mgr).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
		if !isCleaned[w.UID] {
			children, err := r.ListConfigMaps(ctx, w)
			if err != nil {
				return err
			}
			if err := r.DeleteObjects(ctx, slices.DeleteFunc(children, func(child client.Object) bool {
				return time.Since(child.GetCreationTimestamp().Time) < 5*time.Minute || v == Fixed && widget.ParseOrdinal(child) < w.Spec.Replicas
			})...); err != nil {
				return err
			}
			isCleaned[w.UID] = true
		}
		return r.SyncWidget(ctx, w)
	}))
}
