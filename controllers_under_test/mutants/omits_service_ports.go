package mutants

import (
	"cmp"
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// OmitsServicePorts builds a Service without ports, so every create is rejected with 422. Both variants copy that
// error to a condition, which does not make the sample's failure acceptable.
func OmitsServicePorts(mgr ctrl.Manager, v Variant) error {
	r := widget.New(mgr)
	return newWidgetOnlyBuilder(mgr).Owns(&corev1.Service{}).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
		service := &corev1.Service{ObjectMeta: widget.NewChildMeta(w, "http")}
		if v == Fixed {
			service.Spec.Ports = []corev1.ServicePort{{Port: 80}}
		}
		ready := metav1.Condition{Type: "Ready", Status: metav1.ConditionTrue, Reason: "Reconciled"}
		err := r.EnsureChild(ctx, w, service)
		if apierrors.IsInvalid(err) {
			ready.Status, ready.Reason, ready.Message = metav1.ConditionFalse, "InvalidService", err.Error()
		} else if err != nil {
			return err
		}
		return cmp.Or(r.UpdateStatus(ctx, w, func() { meta.SetStatusCondition(&w.Status.Conditions, ready) }), err)
	}))
}
