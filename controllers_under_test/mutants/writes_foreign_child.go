package mutants

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// WritesForeignChild names its child after the namespace alone, so two
// Widgets write one ConfigMap, as two kinds did in cryostatio/cryostat-operator#524. The fixed variant names the
// child after the Widget.
func WritesForeignChild(mgr ctrl.Manager, v Variant) error {
	r := widget.New(mgr)
	return widget.NewBuilder(mgr).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
		child := widget.NewConfigMap(w, "config")
		owners := child.OwnerReferences
		if v == Buggy {
			child.Name = w.Namespace + "-config"
		}
		_, err := ctrl.CreateOrUpdate(ctx, r, child, func() error {
			if owner := metav1.GetControllerOf(child); owner == nil || owner.Name == w.Name {
				child.OwnerReferences = owners
			}
			if child.Data == nil {
				child.Data = map[string]string{}
			}
			child.Data[w.Name] = w.Spec.Color
			return nil
		})
		return err
	}))
}
