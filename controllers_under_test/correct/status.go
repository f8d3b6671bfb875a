package correct

import (
	"context"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// AlwaysUpdatesStatus updates the status in every reconcile and ignores the deletion timestamp, as kubebuilder's
// tutorial does.
func AlwaysUpdatesStatus(mgr ctrl.Manager) error {
	r := widget.New(mgr)
	return widget.NewBuilder(mgr).Complete(r.ForEachWidget(r.ScaleThen(func(ctx context.Context, w *v1.Widget) error {
		widget.MarkReady(w)
		return r.Status().Update(ctx, w)
	})))
}

// PatchesScalars merge-patches fields that no other controller writes, without optimistic locking.
func PatchesScalars(mgr ctrl.Manager) error {
	return setUpWithStatusWriter(mgr, func(ctx context.Context, w *v1.Widget) error {
		patch := client.MergeFrom(w.DeepCopy())
		w.Status.ObservedGeneration, w.Status.Replicas = w.Generation, w.Spec.Replicas
		return mgr.GetClient().Status().Patch(ctx, w, patch)
	})
}

// RetriesOnConflict rereads the Widget after a conflict, and applies its change to that version.
func RetriesOnConflict(mgr ctrl.Manager) error {
	r := widget.New(mgr)
	return setUpWithStatusWriter(mgr, func(ctx context.Context, w *v1.Widget) error {
		return retry.RetryOnConflict(retry.DefaultRetry, func() error {
			var latest v1.Widget
			if err := r.Get(ctx, client.ObjectKeyFromObject(w), &latest); err != nil || latest.UID != w.UID {
				return err
			}
			return r.UpdateStatus(ctx, &latest, func() {
				latest.Status.ObservedGeneration, latest.Status.Replicas = w.Generation, w.Spec.Replicas
				widget.SetCondition(&latest, "Ready", metav1.ConditionTrue, "Reconciled")
			})
		})
	})
}

// IgnoresConflict drops a status update that conflicts, because the competing write triggers another reconcile.
func IgnoresConflict(mgr ctrl.Manager) error {
	return setUpWithStatusWriter(mgr, func(ctx context.Context, w *v1.Widget) error {
		if err := widget.New(mgr).ReportReady(ctx, w); !apierrors.IsConflict(err) {
			return err
		}
		return nil
	})
}

// ReportsErrors ends each reconcile with a merge patch of its conditions, without optimistic locking. A failure sets
// Degraded, which the next successful reconcile sets to false.
func ReportsErrors(mgr ctrl.Manager) error {
	r := widget.New(mgr)
	return widget.NewBuilder(mgr).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
		patch := client.MergeFrom(w.DeepCopy())
		err := r.ScaleChildren(ctx, w, w.Spec.Replicas)
		if err != nil {
			widget.SetCondition(w, "Ready", metav1.ConditionFalse, "Failed")
			widget.SetCondition(w, "Degraded", metav1.ConditionTrue, "Failed")
		} else if widget.MarkReady(w); meta.FindStatusCondition(w.Status.Conditions, "Degraded") != nil {
			widget.SetCondition(w, "Degraded", metav1.ConditionFalse, "Recovered")
		}
		return errors.Join(err, client.IgnoreNotFound(r.Status().Patch(ctx, w, patch)))
	}))
}
