package mutants

import (
	"context"
	"errors"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// PatchesConditions has two controllers that each merge-patch a condition. A merge patch replaces the whole list, so
// it reverts what the other controller wrote after the read.
func PatchesConditions(mgr ctrl.Manager, v Variant) error {
	r := widget.New(mgr)
	addController := func(condition string) error {
		return newWidgetOnlyBuilder(mgr).Named(strings.ToLower(condition)).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
			patch := newMergePatch(w, v)
			if !widget.SetCondition(w, condition, metav1.ConditionTrue, w.Spec.Color) {
				return nil
			}
			return client.IgnoreNotFound(r.Status().Patch(ctx, w, patch))
		}))
	}
	return errors.Join(addController("Painted"), addController("Inspected"))
}

// newMergePatch returns a merge patch from the current state of w. The fixed variant uses optimistic locking.
func newMergePatch(w *v1.Widget, v Variant) client.Patch {
	if v == Buggy {
		return client.MergeFrom(w.DeepCopy())
	}
	return client.MergeFromWithOptions(w.DeepCopy(), client.MergeFromWithOptimisticLock{})
}
