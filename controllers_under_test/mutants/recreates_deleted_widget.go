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

// RecreatesDeletedWidget saves an annotation with an upsert, which creates the Widget again if the user has deleted
// it since the read. The fixed variant ignores NotFound.
func RecreatesDeletedWidget(mgr ctrl.Manager, v Variant) error {
	r := widget.New(mgr)
	return widget.NewBuilder(mgr).Complete(r.ForEachLiveWidget(r.ScaleThen(func(ctx context.Context, w *v1.Widget) error {
		metav1.SetMetaDataAnnotation(&w.ObjectMeta, "applied-color", w.Spec.Color)
		err := r.Update(ctx, w)
		if v == Buggy && apierrors.IsNotFound(err) {
			w.UID, w.ResourceVersion = "", ""
			return r.Create(ctx, w)
		}
		return client.IgnoreNotFound(err)
	})))
}
