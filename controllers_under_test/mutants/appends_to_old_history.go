package mutants

import (
	"context"
	"fmt"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// AppendsToOldHistory appends to the history of a cached copy that may lack its own last entry, and merge-patches
// the result.
func AppendsToOldHistory(mgr ctrl.Manager, v Variant) error {
	r := widget.New(mgr)
	return widget.NewBuilder(mgr).Complete(r.ForEachLiveWidget(r.ScaleThen(func(ctx context.Context, w *v1.Widget) error {
		patch := newMergePatch(w, v)
		if !appendHistoryEntry(&w.Status, w.Spec) {
			return nil
		}
		return client.IgnoreNotFound(r.Status().Patch(ctx, w, patch))
	})))
}

// appendHistoryEntry appends spec to the history unless it is the last entry, and reports whether it did.
func appendHistoryEntry(status *v1.WidgetStatus, spec v1.WidgetSpec) bool {
	entry := fmt.Sprintf("%d %s", spec.Replicas, spec.Color)
	if n := len(status.History); n > 0 && status.History[n-1] == entry {
		return false
	}
	status.History = append(status.History, entry)
	return true
}
