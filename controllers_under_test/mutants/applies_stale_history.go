package mutants

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// AppliesStaleHistory appends to the history of a cached copy, and writes the list with server-side apply, which
// replaces it as a whole. The fixed variant includes the resourceVersion that it read.
func AppliesStaleHistory(mgr ctrl.Manager, v Variant) error {
	r := widget.New(mgr)
	return widget.NewBuilder(mgr).Complete(r.ForEachLiveWidget(r.ScaleThen(func(ctx context.Context, w *v1.Widget) error {
		if !appendHistoryEntry(&w.Status, w.Spec) {
			return nil
		}
		applied := &unstructured.Unstructured{Object: map[string]any{}}
		applied.SetGroupVersionKind(v1.GroupVersion.WithKind("Widget"))
		applied.SetNamespace(w.Namespace)
		applied.SetName(w.Name)
		applied.SetUID(w.UID)
		if v == Fixed {
			applied.SetResourceVersion(w.ResourceVersion)
		}
		if err := unstructured.SetNestedStringSlice(applied.Object, w.Status.History, "status", "history"); err != nil {
			return err
		}
		return client.IgnoreNotFound(r.Status().Apply(ctx, client.ApplyConfigurationFromUnstructured(applied), client.FieldOwner("widget"), client.ForceOwnership))
	})))
}
