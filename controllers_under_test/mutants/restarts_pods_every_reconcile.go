package mutants

import (
	"context"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	ctrl "sigs.k8s.io/controller-runtime"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// RestartsPodsEveryReconcile writes the current time to the Pod template's restartedAt annotation in every
// reconcile, which replaces the Pods. The fixed variant does so only when the color changes.
func RestartsPodsEveryReconcile(mgr ctrl.Manager, v Variant) error {
	r := widget.New(mgr)
	return newWidgetOnlyBuilder(mgr).Owns(&appsv1.Deployment{}).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
		deployment := widget.NewDeployment(w)
		return r.EnsureChild(ctx, w, deployment, func() {
			deployment.Spec.Replicas = new(min(w.Spec.Replicas, 1))
			if template := &deployment.Spec.Template; v == Buggy || template.Annotations["color"] != w.Spec.Color {
				template.Annotations = map[string]string{"color": w.Spec.Color, "kubectl.kubernetes.io/restartedAt": time.Now().UTC().Format(time.RFC3339)}
			}
		})
	}))
}
