package mutants

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// ReadoptsOrphan adopts a child for a cached Widget that the user has already deleted with the orphan policy. The
// fixed variant reads the Widget from the API server before it adopts.
func ReadoptsOrphan(mgr ctrl.Manager, v Variant) error {
	r := widget.New(mgr)
	return widget.NewBuilder(mgr).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
		child := widget.NewConfigMap(w, "data")
		switch err := r.Get(ctx, client.ObjectKeyFromObject(child), child); {
		case apierrors.IsNotFound(err):
			return r.Create(ctx, child)
		case err != nil || metav1.GetControllerOf(child) != nil:
			return err
		}
		if v == Fixed {
			var latest v1.Widget
			err := mgr.GetAPIReader().Get(ctx, client.ObjectKeyFromObject(w), &latest)
			if err != nil || latest.UID != w.UID || !latest.DeletionTimestamp.IsZero() {
				return client.IgnoreNotFound(err)
			}
		}
		child.OwnerReferences = widget.NewChildMeta(w, "data").OwnerReferences
		return r.Update(ctx, child)
	}))
}
