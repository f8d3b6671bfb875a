package mutants

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// LockOutlivesCrash excludes other replicas with a lock object that only its holder deletes. The fixed variant has
// no lock, and runs with NewLeaderElectionOptions.
func LockOutlivesCrash(mgr ctrl.Manager, v Variant) error {
	r := widget.New(mgr)
	if v == Fixed {
		return r.SetupWithManager(mgr)
	}
	return widget.NewBuilder(mgr).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
		if w.Status.ObservedGeneration == w.Generation {
			return r.SyncWidget(ctx, w) // Only a new spec needs the lock.
		}
		lock := &corev1.Secret{ObjectMeta: widget.NewChildMeta(w, "lock")}
		if err := r.Create(ctx, lock); err != nil {
			return fmt.Errorf("acquiring the lock: %w", err)
		}
		return errors.Join(r.SyncWidget(ctx, w), r.DeleteObjects(ctx, lock))
	}))
}

// NewLeaderElectionOptions returns manager options that enable leader election.
func NewLeaderElectionOptions() ctrl.Options {
	return ctrl.Options{LeaderElection: true, LeaderElectionID: "widget", LeaderElectionNamespace: metav1.NamespaceDefault}
}
