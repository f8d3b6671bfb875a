package mutants

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// OmitsOwnerReference labels its child with the Widget's name but sets no owner reference, so the child outlives the
// Widget in every run.
func OmitsOwnerReference(mgr ctrl.Manager, v Variant) error {
	r := widget.New(mgr)
	return widget.NewBuilder(mgr).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
		child := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: w.Namespace, Name: w.Name + "-config"}}
		_, err := ctrl.CreateOrUpdate(ctx, r, child, func() error {
			if child.Labels = map[string]string{"widget": w.Name}; v == Buggy {
				return nil
			}
			return ctrl.SetControllerReference(w, child, r.Scheme())
		})
		return err
	}))
}
