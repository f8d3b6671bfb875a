package mutants

import (
	"context"
	"errors"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// AdoptsControlledChild gives a new Widget any existing ConfigMap as its child, even one that another live Widget
// controls. The fixed variant adopts only a ConfigMap that has no controller.
func AdoptsControlledChild(mgr ctrl.Manager, v Variant) error {
	r := widget.NewUncached(mgr)
	return widget.NewBuilder(mgr).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
		children, err := r.ListConfigMaps(ctx, w)
		if err != nil {
			return err
		}
		if len(children) > 0 {
			slices.SortFunc(children, func(a, b client.Object) int { return strings.Compare(a.GetName(), b.GetName()) })
			return errors.Join(r.DeleteObjects(ctx, children[1:]...), r.ReportReady(ctx, w))
		}
		var pool corev1.ConfigMapList
		if err := r.List(ctx, &pool, client.InNamespace(w.Namespace)); err != nil {
			return err
		}
		child := widget.NewGeneratedChild(w)
		for _, candidate := range pool.Items {
			isAvailable := v == Buggy || metav1.GetControllerOf(&candidate) == nil
			if w.Status.ObservedGeneration == 0 && candidate.GenerateName != "" && isAvailable {
				candidate.OwnerReferences = child.OwnerReferences
				return r.Update(ctx, &candidate)
			}
		}
		return r.Create(ctx, child)
	}))
}
