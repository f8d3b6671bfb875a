package correct

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// UsesServerSideApply writes only with server-side apply. A second controller applies its own condition to the same
// list.
func UsesServerSideApply(mgr ctrl.Manager) error {
	r := widget.New(mgr)
	widgetErr := widget.NewBuilder(mgr).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
		for i := range w.Spec.Replicas {
			if err := r.Apply(ctx, widget.NewApplyConfiguration(w, i), client.FieldOwner("widget"), client.ForceOwnership); err != nil {
				return err
			}
		}
		if err := r.PruneChildren(ctx, w, &corev1.ConfigMapList{}, w.Spec.Replicas); err != nil {
			return err
		}
		return applyStatus(ctx, r, w, "Ready", v1.WidgetStatus{ObservedGeneration: w.Generation, Replicas: w.Spec.Replicas})
	}))
	inspectorErr := ctrl.NewControllerManagedBy(mgr).For(&v1.Widget{}).Named("inspector").Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
		return applyStatus(ctx, r, w, "Inspected", v1.WidgetStatus{})
	}))
	return errors.Join(widgetErr, inspectorErr)
}

// applyStatus applies status and one true condition, with the condition's type as the field manager.
func applyStatus(ctx context.Context, c client.Client, w *v1.Widget, condition string, status v1.WidgetStatus) error {
	widget.SetCondition(w, condition, metav1.ConditionTrue, w.Spec.Color)
	status.Conditions = []metav1.Condition{*meta.FindStatusCondition(w.Status.Conditions, condition)}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&status)
	if err != nil {
		return err
	}
	applied := &unstructured.Unstructured{Object: map[string]any{"status": fields}}
	applied.SetGroupVersionKind(v1.GroupVersion.WithKind("Widget"))
	applied.SetNamespace(w.Namespace)
	applied.SetName(w.Name)
	applied.SetUID(w.UID)
	err = c.Status().Apply(ctx, client.ApplyConfigurationFromUnstructured(applied), client.FieldOwner(condition), client.ForceOwnership)
	return client.IgnoreNotFound(err)
}
