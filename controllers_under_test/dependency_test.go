package controllers

import (
	"context"
	"errors"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/corpus"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
	"github.com/levelcheck/levelcheck/faults"
	"github.com/levelcheck/levelcheck/harness"
	"github.com/levelcheck/levelcheck/harness/schedule"
)

var credentialsKey = client.ObjectKey{Namespace: metav1.NamespaceDefault, Name: "credentials"}

// newCredentialsConfig configures a controller that needs a token for each reconcile. Nothing that it writes depends
// on the token, so it does not watch the Secret.
func newCredentialsConfig() harness.Config {
	cfg := corpus.NewConfig(func(mgr ctrl.Manager) error {
		r := widget.New(mgr)
		return widget.NewBuilder(mgr).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
			var secret corev1.Secret
			if err := r.Get(ctx, credentialsKey, &secret); err != nil {
				return err
			}
			if len(secret.Data["token"]) == 0 {
				return errors.New("the token is empty")
			}
			return r.ScaleChildren(ctx, w, w.Spec.Replicas)
		}))
	})
	cfg.Objects = []client.Object{&corev1.Secret{Namespace: credentialsKey.Namespace, Name: credentialsKey.Name, StringData: map[string]string{"token": "first"}}}
	return cfg
}

// No reference reconciles after the change of the Secret, so only the run with a restart fails.
func TestErrorsAfterChangeOfUnwatchedDependency(t *testing.T) {
	target := schedule.Target{APIVersion: "v1", Kind: "Secret", Namespace: credentialsKey.Namespace, Name: credentialsKey.Name}
	newTokenEdit := func(token string) schedule.Action {
		return schedule.Action{Do: schedule.Edit, Target: target, Body: map[string]any{"stringData": map[string]any{"token": token}}}
	}
	restartAt := func(action schedule.Action) schedule.Schedule {
		return newSchedule(schedule.Fault{Kind: faults.Restart.Name, Mode: "crash", At: schedule.Trigger{Action: 2}}, newCreate("a", "red", 0), action)
	}
	t.Run("deleted", func(t *testing.T) {
		assertReplayPasses(t, newCredentialsConfig(), restartAt(schedule.Action{Do: schedule.Delete, Target: target}))
	})
	t.Run("emptied", func(t *testing.T) { assertReplayPasses(t, newCredentialsConfig(), restartAt(newTokenEdit(""))) })
	// This defect exists only in a process that starts with an existing Widget, so a fresh install succeeds.
	t.Run("failing after a restart", func(t *testing.T) {
		cfg := newCredentialsConfig()
		cfg.Setup = func(mgr ctrl.Manager) error {
			startTime := time.Now().Truncate(time.Second)
			return widget.NewBuilder(mgr).Complete(widget.New(mgr).ForEachLiveWidget(func(_ context.Context, w *v1.Widget) error {
				if w.CreationTimestamp.Time.Before(startTime) {
					return errors.New("the Widget is unknown")
				}
				return nil
			}))
		}
		assertReplayFails(t, cfg, restartAt(newTokenEdit("second")), "convergence/Widget.errors")
	})
}
