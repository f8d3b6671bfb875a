package mutants

import (
	"context"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// DeletesUnrelatedJobs keeps a suspended backup Job, and runs and deletes a migration Job for each color. If it
// finds a migration that another process started, it deletes all Jobs. The fixed variant deletes only that one.
func DeletesUnrelatedJobs(mgr ctrl.Manager, v Variant) error {
	r, isStarted := widget.NewUncached(mgr), map[types.UID]bool{}
	return newWidgetOnlyBuilder(mgr).Owns(&batchv1.Job{}).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
		backup := widget.NewJob(w, "backup")
		backup.Spec.Suspend = new(true)
		if err := r.EnsureChild(ctx, w, backup); err != nil {
			return err
		}
		jobs, err := r.ListChildren(ctx, w, &batchv1.JobList{})
		if err != nil {
			return err
		}
		isInterrupted := !isStarted[w.UID] && len(jobs) > 1
		if !isInterrupted && w.Status.Phase != w.Spec.Color {
			isStarted[w.UID] = true
			migration := widget.NewJob(w, "to-"+w.Spec.Color)
			if err := r.EnsureChild(ctx, w, migration); err != nil {
				return err
			}
			if widget.HasJobFailed(migration) {
				return client.IgnoreNotFound(r.Delete(ctx, migration, client.PropagationPolicy(metav1.DeletePropagationBackground)))
			}
			if migration.Status.Succeeded == 0 {
				return nil
			}
			return r.UpdateStatus(ctx, w, func() { w.Status.Phase = w.Spec.Color })
		}
		for _, job := range jobs {
			if job.GetName() == backup.Name && (v == Fixed || !isInterrupted) {
				continue
			}
			if err := r.Delete(ctx, job, client.PropagationPolicy(metav1.DeletePropagationBackground)); client.IgnoreNotFound(err) != nil {
				return err
			}
		}
		return nil
	}))
}
