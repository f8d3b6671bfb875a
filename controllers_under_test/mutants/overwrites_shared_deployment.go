package mutants

import (
	"context"
	"errors"

	appsv1 "k8s.io/api/apps/v1"
	ctrl "sigs.k8s.io/controller-runtime"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// OverwritesSharedDeployment has two controllers that update one Deployment with different values of
// minReadySeconds. Conflicts and their back-off pace the loop. In the fixed variant, only one sets that field.
func OverwritesSharedDeployment(mgr ctrl.Manager, v Variant) error {
	r := widget.New(mgr)
	addController := func(name string, edit func(*appsv1.DeploymentSpec)) error {
		return newWidgetOnlyBuilder(mgr).Named(name).Owns(&appsv1.Deployment{}).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
			deployment := widget.NewDeployment(w)
			return r.EnsureChild(ctx, w, deployment, func() {
				deployment.Spec.Replicas = new(w.Spec.Replicas)
				edit(&deployment.Spec)
			})
		}))
	}
	return errors.Join(
		addController("rollout", func(spec *appsv1.DeploymentSpec) { spec.MinReadySeconds = 1 }),
		addController("retention", func(spec *appsv1.DeploymentSpec) {
			spec.RevisionHistoryLimit = new(int32(2))
			if v == Buggy {
				spec.MinReadySeconds = 0
			}
		}),
	)
}
