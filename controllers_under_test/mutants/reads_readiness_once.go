package mutants

import (
	"context"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// ReadsReadinessOnce ignores its Deployment's status events, and requeues only while the Deployment is younger than
// 10 seconds. The Pods' readiness probe has a longer initial delay. The fixed variant watches the status.
func ReadsReadinessOnce(mgr ctrl.Manager, v Variant) error {
	const assumedStartupTime = 10 * time.Second
	var options []builder.OwnsOption
	if v == Buggy {
		options = append(options, builder.WithPredicates(widget.SpecChangedPredicate))
	}
	r := widget.New(mgr)
	return newWidgetOnlyBuilder(mgr).Owns(&appsv1.Deployment{}, options...).Complete(reconcileWithResult(r, func(ctx context.Context, w *v1.Widget) (ctrl.Result, error) {
		deployment := widget.NewDeployment(w)
		deployment.Spec.Template.Spec.Containers[0].ReadinessProbe = &corev1.Probe{InitialDelaySeconds: 30, Exec: &corev1.ExecAction{Command: []string{"true"}}}
		if err := r.EnsureChild(ctx, w, deployment, func() { deployment.Spec.Replicas = new(min(w.Spec.Replicas, 1)) }); err != nil {
			return ctrl.Result{}, err
		}
		if err := r.UpdateStatus(ctx, w, func() { w.Status.Replicas = deployment.Status.ReadyReplicas }); err != nil {
			return ctrl.Result{}, err
		}
		return ctrl.Result{RequeueAfter: max(0, assumedStartupTime-time.Since(deployment.CreationTimestamp.Time))}, nil
	}))
}
