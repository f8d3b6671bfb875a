package upgrades

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"
	ctrl "sigs.k8s.io/controller-runtime"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// RestartsPodsOnUpgrade adds a label to its Deployment in the new release. The label also reaches the Pod template,
// so the upgrade restarts every Pod, as in percona/percona-postgresql-operator#918.
func RestartsPodsOnUpgrade(mgr ctrl.Manager, release Release) error {
	r := widget.New(mgr)
	return ctrl.NewControllerManagedBy(mgr).For(&v1.Widget{}).Owns(&appsv1.Deployment{}).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
		labels := map[string]string{"widget": w.Name}
		if release != Previous {
			labels["app.kubernetes.io/managed-by"] = "widget-operator"
		}
		deployment := widget.NewDeployment(w)
		return r.EnsureChild(ctx, w, deployment, func() {
			deployment.Labels, deployment.Spec.Replicas = labels, new(w.Spec.Replicas)
			if release == Buggy {
				deployment.Spec.Template.Labels = labels
			}
		})
	}))
}
