package mutants

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// ReportsInvalidReason sets a condition before it adopts an orphan. The reason contains a space, which the CRD
// rejects, so a Widget that is re-created after an orphaning delete fails for ever.
func ReportsInvalidReason(mgr ctrl.Manager, v Variant) error {
	r, reason := widget.NewUncached(mgr), "OrphanFound"
	if v == Buggy {
		reason = "Orphan found"
	}
	return widget.NewBuilder(mgr).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
		child := widget.NewConfigMap(w, "config")
		var stored corev1.ConfigMap
		switch err := r.Get(ctx, client.ObjectKeyFromObject(child), &stored); {
		case client.IgnoreNotFound(err) != nil:
			return err
		case err == nil && metav1.GetControllerOf(&stored) == nil:
			if err := r.UpdateStatus(ctx, w, func() { widget.SetCondition(w, "Ready", metav1.ConditionFalse, reason) }); err != nil {
				return err
			}
		}
		if err := r.EnsureConfigMap(ctx, w, child); err != nil {
			return err
		}
		return r.ReportReady(ctx, w)
	}))
}
