package correct

import (
	"context"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

const finalizer = "corpus.levelcheck.test/correct"

// FollowsScaffold is in the style of generated operators: it makes one change per reconcile, writes an Unknown
// condition first, rereads after a write, records Events and has a finalizer.
func FollowsScaffold(mgr ctrl.Manager) error {
	c, events := mgr.GetClient(), mgr.GetEventRecorder("widget")
	reconcileWidget := func(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
		w := &v1.Widget{}
		if err := c.Get(ctx, req.NamespacedName, w); err != nil {
			return ctrl.Result{}, client.IgnoreNotFound(err)
		}
		if len(w.Status.Conditions) == 0 {
			widget.SetCondition(w, "Available", metav1.ConditionUnknown, "Reconciling")
			if err := c.Status().Update(ctx, w); err != nil {
				return ctrl.Result{}, err
			}
			if err := c.Get(ctx, req.NamespacedName, w); err != nil {
				return ctrl.Result{}, err
			}
		}
		if !w.DeletionTimestamp.IsZero() {
			if !controllerutil.RemoveFinalizer(w, finalizer) {
				return ctrl.Result{}, nil
			}
			events.Eventf(w, nil, corev1.EventTypeNormal, "Deleting", "Delete", "the Widget is going")
			return ctrl.Result{}, c.Update(ctx, w)
		}
		if controllerutil.AddFinalizer(w, finalizer) {
			return ctrl.Result{}, c.Update(ctx, w)
		}
		desired, actual := widget.NewDeployment(w), &appsv1.Deployment{}
		switch err := c.Get(ctx, client.ObjectKeyFromObject(desired), actual); {
		case apierrors.IsNotFound(err):
			return ctrl.Result{RequeueAfter: time.Minute}, c.Create(ctx, desired)
		case err != nil:
			return ctrl.Result{}, err
		case *actual.Spec.Replicas != w.Spec.Replicas:
			actual.Spec.Replicas = &w.Spec.Replicas
			return ctrl.Result{RequeueAfter: time.Second}, c.Update(ctx, actual)
		}
		widget.SetCondition(w, "Available", metav1.ConditionTrue, "Reconciled")
		return ctrl.Result{}, c.Status().Update(ctx, w)
	}
	return ctrl.NewControllerManagedBy(mgr).For(&v1.Widget{}).Owns(&appsv1.Deployment{}).Complete(reconcile.Func(reconcileWidget))
}

// RollsConfig names a ConfigMap after its content, rolls a Deployment out with it, and then deletes the old ones.
func RollsConfig(mgr ctrl.Manager) error {
	r := widget.New(mgr)
	return widget.NewBuilder(mgr).Owns(&appsv1.Deployment{}).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
		config, deployment := widget.NewConfigMap(w, w.Spec.Color), widget.NewDeployment(w)
		if err := r.EnsureConfigMap(ctx, w, config); err != nil {
			return err
		}
		if err := r.EnsureChild(ctx, w, deployment, func() {
			deployment.Spec.Replicas = new(min(w.Spec.Replicas, 1))
			deployment.Spec.Template.Annotations = map[string]string{"config": config.Name}
		}); err != nil {
			return err
		}
		status := deployment.Status
		if status.ObservedGeneration < deployment.Generation || status.UpdatedReplicas < status.Replicas || status.ReadyReplicas < *deployment.Spec.Replicas {
			return r.UpdateStatus(ctx, w, func() { widget.SetCondition(w, "Ready", metav1.ConditionFalse, "Rolling") })
		}
		configs, err := r.ListConfigMaps(ctx, w)
		if err != nil {
			return err
		}
		if err := r.DeleteObjects(ctx, slices.DeleteFunc(configs, func(o client.Object) bool { return o.GetName() == config.Name })...); err != nil {
			return err
		}
		return r.ReportReady(ctx, w)
	}))
}

// RunsMigrationJob runs a Job for each new color, records the result and deletes the Job. After a fault the Job may
// run twice.
func RunsMigrationJob(mgr ctrl.Manager) error {
	r := widget.New(mgr)
	return ctrl.NewControllerManagedBy(mgr).For(&v1.Widget{}).Owns(&batchv1.Job{}).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
		jobs, err := r.ListChildren(ctx, w, &batchv1.JobList{})
		if err != nil {
			return err
		}
		if w.Status.Phase != w.Spec.Color {
			job := widget.NewJob(w, "to-"+w.Spec.Color)
			if err := r.EnsureChild(ctx, w, job); err != nil || job.Status.Succeeded == 0 {
				return err
			}
			return r.UpdateStatus(ctx, w, func() { w.Status.Phase = w.Spec.Color })
		}
		return deleteJobs(ctx, r, jobs)
	}))
}
