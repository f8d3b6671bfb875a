package widget

import (
	"context"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
)

// ReportReady writes the status that MarkReady sets.
func (r *Reconciler) ReportReady(ctx context.Context, w *v1.Widget) error {
	return r.UpdateStatus(ctx, w, func() { MarkReady(w) })
}

// UpdateStatus calls edit, and writes the status of w if edit changed it.
func (r *Reconciler) UpdateStatus(ctx context.Context, w *v1.Widget, edit func()) error {
	before := w.Status.DeepCopy()
	edit()
	if equality.Semantic.DeepEqual(before, &w.Status) {
		return nil
	}
	return client.IgnoreNotFound(r.Status().Update(ctx, w))
}

// MarkReady sets the status of a fully reconciled Widget.
func MarkReady(w *v1.Widget) {
	w.Status.ObservedGeneration = w.Generation
	w.Status.Replicas = w.Spec.Replicas
	SetCondition(w, "Ready", metav1.ConditionTrue, "Reconciled")
}

// SetCondition sets one condition, and reports whether that changed it.
func SetCondition(w *v1.Widget, name string, status metav1.ConditionStatus, reason string) bool {
	return meta.SetStatusCondition(&w.Status.Conditions, metav1.Condition{Type: name, Status: status, Reason: reason})
}
