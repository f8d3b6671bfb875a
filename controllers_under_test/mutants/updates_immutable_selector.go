package mutants

import (
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	ctrl "sigs.k8s.io/controller-runtime"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// UpdatesImmutableSelector uses all Pod labels, including the size, as its Deployment's selector. That field is
// immutable, so every update after an edit is rejected, as in ydb-platform/ydb-kubernetes-operator#172.
func UpdatesImmutableSelector(mgr ctrl.Manager, v Variant) error {
	r := widget.New(mgr)
	return newWidgetOnlyBuilder(mgr).Owns(&appsv1.Deployment{}).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
		deployment := widget.NewDeployment(w)
		return r.EnsureChild(ctx, w, deployment, func() {
			deployment.Spec.Replicas = new(min(w.Spec.Replicas, 1))
			deployment.Spec.Template.Labels = map[string]string{"widget": w.Name, "size": fmt.Sprint(w.Spec.Replicas)}
			if v == Buggy {
				deployment.Spec.Selector.MatchLabels = deployment.Spec.Template.Labels
			}
		})
	}))
}
