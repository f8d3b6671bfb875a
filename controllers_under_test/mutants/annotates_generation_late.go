package mutants

import (
	"context"
	"fmt"
	"maps"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// AnnotatesGenerationLate updates its child's data, and only then, in the same reconcile, the annotation with the
// Widget's generation. After an interruption that annotation stays behind. The fixed variant always compares it.
func AnnotatesGenerationLate(mgr ctrl.Manager, v Variant) error {
	r := widget.NewUncached(mgr)
	return widget.NewBuilder(mgr).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
		child, isChanged := widget.NewConfigMap(w, "config"), false
		if err := r.EnsureChild(ctx, w, child, func() {
			isChanged, child.Data = !maps.Equal(child.Data, buildConfigMapData(w)), buildConfigMapData(w)
		}); err != nil || v == Buggy && !isChanged {
			return err
		}
		return r.EnsureChild(ctx, w, child, func() { metav1.SetMetaDataAnnotation(&child.ObjectMeta, "generation", fmt.Sprint(w.Generation)) })
	}))
}
