package sim_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
	"github.com/levelcheck/levelcheck/faults"
	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/harness/internal/sim"
	"github.com/levelcheck/levelcheck/harness/schedule"
	"github.com/levelcheck/levelcheck/internal/jsonvalue"
)

// setUpStatefulSet returns a controller that reports the ready Pods of a StatefulSet with a readiness probe. If
// pollInterval is not 0, it also polls.
func setUpStatefulSet(initialDelaySeconds int32, pollInterval time.Duration) func(ctrl.Manager) error {
	return func(mgr ctrl.Manager) error {
		r := widget.New(mgr)
		syncWidget := r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
			spec := widget.NewDeployment(w).Spec
			spec.Template.Spec.Containers[0].ReadinessProbe = &corev1.Probe{InitialDelaySeconds: initialDelaySeconds, Exec: &corev1.ExecAction{Command: []string{"true"}}}
			set := &appsv1.StatefulSet{ObjectMeta: widget.NewChildMeta(w, "db"), Spec: appsv1.StatefulSetSpec{Replicas: spec.Replicas, Selector: spec.Selector, Template: spec.Template}}
			if err := r.EnsureChild(ctx, w, set); err != nil {
				return err
			}
			return r.UpdateStatus(ctx, w, func() { w.Status.Replicas = set.Status.ReadyReplicas })
		})
		return widget.NewBuilder(mgr).Owns(&appsv1.StatefulSet{}).Complete(reconcile.Func(func(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
			_, err := syncWidget(ctx, req)
			return ctrl.Result{RequeueAfter: pollInterval}, err
		}))
	}
}

func getReadyCount(h *history.History) int64 {
	return jsonvalue.Get[int64](h.End[target.Key()].Object, "status", "replicas")
}

func TestShortTimeoutsAwaitPodStartup(t *testing.T) {
	for name, test := range map[string]struct {
		replicas            int64
		initialDelaySeconds int32
		pollInterval        time.Duration
	}{
		"more Pods than busy periods": {replicas: 10},
		"delay beyond maxRequeue":     {replicas: 1, initialDelaySeconds: 600},
		"more polls than maxPolls":    {replicas: 1, initialDelaySeconds: 150, pollInterval: time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			outcome := runPlan(t, newRunner(t, setUpStatefulSet(test.initialDelaySeconds, test.pollInterval)), sim.Plan{Schedule: schedule.Schedule{Actions: buildActions(test.replicas, 0)}})
			assert.True(t, outcome.AppliedActions[1].WasQuiescent)
			assert.Equal(t, test.replicas, getReadyCount(outcome.History))
		})
	}
}

func TestDisruptionsSelectOnePodAndHeal(t *testing.T) {
	runner := newRunner(t, setUpStatefulSet(0, 0))
	runDisruption := func(mode schedule.Disruption, child schedule.Child) sim.Outcome {
		actions := append(buildActions(2), schedule.Action{ID: 2, Do: schedule.Disrupt, Target: target, Mode: mode, Child: &child})
		return runPlan(t, runner, sim.Plan{Schedule: schedule.Schedule{Actions: actions}})
	}
	for _, mode := range slices.DeleteFunc(schedule.ListDisruptions(), schedule.Disruption.AppliesToJob) {
		outcome := runDisruption(mode, schedule.Child{Kind: "StatefulSet", Index: 3})
		require.Len(t, outcome.AppliedActions, 2, mode)
		applied := outcome.AppliedActions[1]
		assert.Equal(t, &schedule.Child{Kind: "StatefulSet", Index: 1}, applied.Action.Child, mode)
		assert.Equal(t, "a-db-1", outcome.Steps[applied.Step].Changes[0].Key.Name, mode)
		assert.Len(t, listWrites(&history.History{Steps: outcome.Steps[applied.Step:]}), 2, "%s: expected the operator to report the outage and the recovery", mode)
		assert.EqualValues(t, 2, getReadyCount(outcome.History), mode)
	}
	unready := runDisruption(schedule.FailReadiness, schedule.Child{})
	assert.Equal(t, unready.Steps[unready.AppliedActions[1].Step].Time+10*time.Second, unready.Quiescence.LastPerturbation)
	assert.Len(t, runDisruption(schedule.EvictPod, schedule.Child{Kind: "Deployment"}).AppliedActions, 1, "expected an action without a Pod to be skipped")
}

func TestSlowControllerDelaysReadiness(t *testing.T) {
	runner := newRunner(t, setUpStatefulSet(0, 0))
	sites := runPlan(t, runner, sim.Plan{Mode: sim.CollectSites, Schedule: schedule.Schedule{Actions: buildActions(1)}}).Sites
	assert.True(t, slices.ContainsFunc(sites, faults.SlowController.Hits))
	for mode, isDelayed := range map[string]bool{"statefulset": true, "scheduler": true, "kubelet": true, "job": false} {
		fault := schedule.Fault{Kind: faults.SlowController.Name, Mode: mode, At: schedule.Trigger{Action: 1}, For: schedule.NewFaultDuration(1, 20*time.Second)}
		outcome := runPlan(t, runner, sim.Plan{Schedule: schedule.Schedule{Actions: buildActions(1), Faults: []schedule.Fault{fault}}})
		elapsed := outcome.Steps[len(outcome.Steps)-1].Time - outcome.Steps[outcome.AppliedActions[0].Step].Time
		assert.Equal(t, isDelayed, elapsed >= 20*time.Second, mode)
		assert.EqualValues(t, 1, getReadyCount(outcome.History), mode)
	}
}

func TestReplacedResponseIsApplied(t *testing.T) {
	for mode, isExpectedError := range map[string]func(error) bool{"500": apierrors.IsInternalError, "504": apierrors.IsTimeout} {
		t.Run(mode, func(t *testing.T) {
			var createErr error
			runner := newRunner(t, func(mgr ctrl.Manager) error {
				r := widget.New(mgr)
				return ctrl.NewControllerManagedBy(mgr).For(&v1.Widget{}).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
					createErr = r.Create(ctx, widget.NewConfigMap(w, "config"))
					return nil
				}))
			})
			fault := schedule.Fault{Kind: faults.LostResponse.Name, Mode: mode, At: firstCreate}
			outcome := runPlan(t, runner, sim.Plan{Schedule: schedule.Schedule{Actions: buildActions(1), Faults: []schedule.Fault{fault}}})
			assert.True(t, isExpectedError(createErr), "actual error: %v", createErr)
			assert.Equal(t, []string{"create a-config 201"}, listWrites(outcome.History))
		})
	}
}
