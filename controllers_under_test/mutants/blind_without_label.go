package mutants

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// managedByLabel marks the ConfigMaps that the filtered cache holds.
const managedByLabel = "app.kubernetes.io/managed-by"

var managedLabels = labels.Set{managedByLabel: "widget"}

// NewFilteredCacheOptions returns manager options that cache only the ConfigMaps with managedLabels.
func NewFilteredCacheOptions() ctrl.Options {
	return ctrl.Options{Cache: cache.Options{ByObject: map[client.Object]cache.ByObject{
		&corev1.ConfigMap{}: {Label: managedLabels.AsSelector()},
	}}}
}

// BlindWithoutLabel runs with NewFilteredCacheOptions. It can neither read nor create a child whose label was
// removed. The fixed variant then bypasses the cache and restores the label.
func BlindWithoutLabel(mgr ctrl.Manager, v Variant) error {
	r := widget.New(mgr)
	return widget.NewBuilder(mgr).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
		ensure := func(reconciler *widget.Reconciler) error {
			child := widget.NewConfigMap(w, "config")
			return reconciler.EnsureChild(ctx, w, child, func() { child.Labels = labels.Merge(child.Labels, managedLabels) })
		}
		err := ensure(r)
		if v == Fixed && apierrors.IsAlreadyExists(err) {
			return ensure(widget.NewUncached(mgr))
		}
		return err
	}))
}
