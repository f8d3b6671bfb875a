package mutants

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/intstr"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// ReplacesDefaulted re-creates a Service that differs from its template, which is always true after server-side
// defaulting. The fixed variant compares only the fields that the template sets.
func ReplacesDefaulted(mgr ctrl.Manager, v Variant) error {
	matches := equality.Semantic.DeepDerivative
	if v == Buggy {
		matches = equality.Semantic.DeepEqual
	}
	r := widget.New(mgr)
	return newWidgetOnlyBuilder(mgr).Owns(&corev1.Service{}).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
		template := &corev1.Service{ObjectMeta: widget.NewChildMeta(w, "service"), Spec: corev1.ServiceSpec{
			ClusterIP: corev1.ClusterIPNone,
			Selector:  map[string]string{"color": w.Spec.Color},
			Ports:     []corev1.ServicePort{{Port: 80, TargetPort: intstr.FromInt32(8080)}},
		}}
		var stored corev1.Service
		switch err := r.Get(ctx, client.ObjectKeyFromObject(template), &stored); {
		case apierrors.IsNotFound(err):
			return r.Create(ctx, template)
		case err != nil:
			return err
		case matches(template.Spec, stored.Spec):
			return r.EnsureChild(ctx, w, template)
		}
		if err := r.DeleteObjects(ctx, &stored); err != nil {
			return err
		}
		return r.Create(ctx, template)
	}))
}
