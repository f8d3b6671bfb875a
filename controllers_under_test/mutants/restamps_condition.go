package mutants

import (
	"context"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// RestampsCondition sets a new lastTransitionTime in every reconcile. Timestamps have a resolution of one second, so
// the write is a no-op until a reconcile takes that long, and then it causes a hot loop.
func RestampsCondition(mgr ctrl.Manager, v Variant) error {
	r := widget.New(mgr)
	return newWidgetOnlyBuilder(mgr).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
		ready := metav1.Condition{Type: "Ready", Status: metav1.ConditionTrue, Reason: "Reconciled", LastTransitionTime: metav1.Now()}
		if v == Buggy {
			w.Status.Conditions = []metav1.Condition{ready}
		} else {
			meta.SetStatusCondition(&w.Status.Conditions, ready)
		}
		return client.IgnoreNotFound(r.Status().Update(ctx, w))
	}))
}
