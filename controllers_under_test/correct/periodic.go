package correct

import (
	"context"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// CreatesPeriodicJobs creates a Job every minute, and keeps the last three.
func CreatesPeriodicJobs(mgr ctrl.Manager) error {
	r := widget.New(mgr)
	syncWidget := func(ctx context.Context, w *v1.Widget) error {
		minute := int32(time.Now().Unix() / 60)
		if err := r.EnsureChild(ctx, w, widget.NewJob(w, minute)); err != nil {
			return err
		}
		jobs, err := r.ListChildren(ctx, w, &batchv1.JobList{})
		if err != nil {
			return err
		}
		return deleteJobs(ctx, r, slices.DeleteFunc(jobs, func(job client.Object) bool { return widget.ParseOrdinal(job) > minute-3 }))
	}
	return ctrl.NewControllerManagedBy(mgr).For(&v1.Widget{}).Owns(&batchv1.Job{}).Complete(requeuePeriodically(time.Minute, r, syncWidget))
}

// WritesHeartbeat writes the time to the status twice a minute.
func WritesHeartbeat(mgr ctrl.Manager) error {
	const period = 30 * time.Second
	r := widget.New(mgr)
	return widget.NewBuilder(mgr).Complete(requeuePeriodically(period, r, r.ScaleThen(func(ctx context.Context, w *v1.Widget) error {
		return r.UpdateStatus(ctx, w, func() {
			widget.MarkReady(w)
			if w.Status.Heartbeat == nil || time.Since(w.Status.Heartbeat.Time) >= period {
				w.Status.Heartbeat = new(metav1.Now())
			}
		})
	})))
}

// LacksCapacity creates at most two children. If the spec asks for more, it reports NoCapacity. It requeues every
// minute.
func LacksCapacity(mgr ctrl.Manager) error {
	const capacity = 2
	r := widget.New(mgr)
	return widget.NewBuilder(mgr).Complete(requeuePeriodically(time.Minute, r, func(ctx context.Context, w *v1.Widget) error {
		if err := r.ScaleChildren(ctx, w, min(w.Spec.Replicas, capacity)); err != nil {
			return err
		}
		if w.Spec.Replicas <= capacity {
			return r.ReportReady(ctx, w)
		}
		return r.UpdateStatus(ctx, w, func() {
			w.Status.ObservedGeneration, w.Status.Replicas = w.Generation, capacity
			widget.SetCondition(w, "Ready", metav1.ConditionFalse, "NoCapacity")
		})
	}))
}
