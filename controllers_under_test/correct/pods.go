package correct

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// ReportsFailedJob applies a color only after a Job for that color has succeeded. It reports a failed Job, and does
// not retry it.
func ReportsFailedJob(mgr ctrl.Manager) error {
	r := widget.New(mgr)
	return widget.NewBuilder(mgr).Owns(&batchv1.Job{}).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
		job, phase := widget.NewJob(w, w.Spec.Color), "Migrating"
		job.Spec.BackoffLimit = new(int32(1))
		if err := r.EnsureChild(ctx, w, job); err != nil {
			return err
		}
		if job.Status.Succeeded > 0 {
			phase = "Migrated"
			if err := r.EnsureConfigMap(ctx, w, widget.NewConfigMap(w, "config")); err != nil {
				return err
			}
		} else if widget.HasJobFailed(job) {
			phase = "Failed"
		}
		return r.UpdateStatus(ctx, w, func() { w.Status.Phase = phase })
	}))
}

// RecordsOutages replaces its failed Pod, reports its readiness, and records in the status that it has observed a
// restarting container.
func RecordsOutages(mgr ctrl.Manager) error {
	r := widget.New(mgr)
	return widget.NewBuilder(mgr).Owns(&corev1.Pod{}).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
		pod := &corev1.Pod{ObjectMeta: widget.NewChildMeta(w, "server"), Spec: widget.NewPodSpec()}
		if err := r.EnsurePod(ctx, w, pod); err != nil {
			return err
		}
		return r.UpdateStatus(ctx, w, func() {
			readiness := metav1.ConditionFalse
			for _, container := range pod.Status.ContainerStatuses {
				if container.Ready {
					readiness = metav1.ConditionTrue
				} else if container.State.Waiting != nil {
					w.Status.History = []string{container.State.Waiting.Reason}
				}
			}
			widget.SetCondition(w, "Ready", readiness, "PodObserved")
		})
	}))
}

// UsesExternalSecret runs a Deployment whose blue Pods need a Secret that a user must create, and reports the number
// of ready Pods.
func UsesExternalSecret(mgr ctrl.Manager) error {
	r := widget.New(mgr)
	return widget.NewBuilder(mgr).Owns(&appsv1.Deployment{}).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
		deployment := widget.NewDeployment(w)
		if err := r.EnsureChild(ctx, w, deployment, func() {
			deployment.Spec.Replicas = new(min(w.Spec.Replicas, 1))
			deployment.Spec.Template.Spec.Containers[0].EnvFrom = []corev1.EnvFromSource{{SecretRef: &corev1.SecretEnvSource{Name: "license", Optional: new(w.Spec.Color != "blue")}}}
		}); err != nil {
			return err
		}
		return r.UpdateStatus(ctx, w, func() { w.Status.Replicas = deployment.Status.ReadyReplicas })
	}))
}
