package mutants

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// ComparesOnlyHash updates its ConfigMap only if an annotation differs from the spec, so it never reverts an edit of
// the data. The fixed variant always sets the data.
func ComparesOnlyHash(mgr ctrl.Manager, v Variant) error {
	const annotation = "corpus.levelcheck.test/applied"
	r := widget.New(mgr)
	return widget.NewBuilder(mgr).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
		child := widget.NewConfigMap(w, "config")
		return r.EnsureChild(ctx, w, child, func() {
			if v == Fixed || child.Annotations[annotation] != w.Spec.Color {
				metav1.SetMetaDataAnnotation(&child.ObjectMeta, annotation, w.Spec.Color)
				child.Data = map[string]string{"color": w.Spec.Color}
			}
		})
	}))
}
