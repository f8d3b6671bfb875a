package mutants

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// ReplacesAnnotations sets one annotation on a user's object by replacing the whole map, as in
// 1Password/onepassword-operator#112.
func ReplacesAnnotations(mgr ctrl.Manager, v Variant) error {
	const key = "applied-color"
	r := widget.New(mgr)
	return newWidgetOnlyBuilder(mgr).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
		if w.Annotations[key] == w.Spec.Color {
			return nil
		}
		if v == Buggy {
			w.Annotations = nil
		}
		metav1.SetMetaDataAnnotation(&w.ObjectMeta, key, w.Spec.Color)
		return client.IgnoreNotFound(r.Update(ctx, w))
	}))
}
