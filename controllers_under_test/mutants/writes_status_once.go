package mutants

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// WritesStatusOnce writes the status only when the Ready condition changes, so observedGeneration keeps its first
// value.
func WritesStatusOnce(mgr ctrl.Manager, v Variant) error {
	r := widget.New(mgr)
	return widget.NewBuilder(mgr).Complete(r.ForEachLiveWidget(r.ScaleThen(func(ctx context.Context, w *v1.Widget) error {
		return r.UpdateStatus(ctx, w, func() {
			if widget.SetCondition(w, "Ready", metav1.ConditionTrue, "Reconciled") || v == Fixed {
				w.Status.ObservedGeneration = w.Generation
			}
		})
	})))
}
