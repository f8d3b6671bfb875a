package sim_test

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	runtimeapi "k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
	"github.com/levelcheck/levelcheck/faults"
	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/harness/internal/backend"
	"github.com/levelcheck/levelcheck/harness/internal/operator"
	"github.com/levelcheck/levelcheck/harness/internal/sim"
	"github.com/levelcheck/levelcheck/harness/schedule"
	"github.com/levelcheck/levelcheck/internal/manifest"
	"github.com/levelcheck/levelcheck/models/apiserver"
)

func setUpReference(mgr ctrl.Manager) error { return widget.New(mgr).SetupWithManager(mgr) }

func newRunner(t *testing.T, setup func(ctrl.Manager) error) *sim.Runner {
	crds, err := new(manifest.Reader).ReadCRDs([]string{"../../../testdata/crds"})
	require.NoError(t, err)
	catalog, err := apiserver.NewCatalog(crds)
	require.NoError(t, err)
	kubeconfig, err := operator.WriteKubeconfig(t.TempDir())
	require.NoError(t, err)
	t.Cleanup(operator.IsolateGlobals(kubeconfig))
	procs := runtime.GOMAXPROCS(1) // As in a worker.
	t.Cleanup(func() { runtime.GOMAXPROCS(procs) })
	spec := operator.Spec{Replicas: 1, Setup: func(_ context.Context, mgr ctrl.Manager) error { return setup(mgr) }}
	return &sim.Runner{
		Subject: sim.Subject{Scheme: v1.NewScheme(), Mapper: catalog.RESTMapper(), Operators: []operator.Spec{spec}, Faults: append(faults.Default(), faults.Rewind)},
		T:       t, Backend: &backend.Simulated{Catalog: catalog}, Epoch: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC),
	}
}

var target = schedule.Target{APIVersion: v1.GroupVersion.String(), Kind: "Widget", Namespace: "default", Name: "a"}

// buildActions creates a Widget with the first number of replicas, and edits it to each following number. -1 deletes it.
func buildActions(replicas ...int64) (actions []schedule.Action) {
	for i, n := range replicas {
		a := schedule.Action{ID: i + 1, Do: schedule.Edit, Target: target, Body: map[string]any{"spec": map[string]any{"replicas": n, "color": "red"}}}
		if n < 0 {
			a.Do, a.Body = schedule.Delete, nil
		} else if i == 0 || replicas[i-1] < 0 {
			a.Do = schedule.Create
		}
		actions = append(actions, a)
	}
	return actions
}

func runPlan(t *testing.T, r *sim.Runner, plan sim.Plan) sim.Outcome {
	outcome, err := r.Run(plan)
	require.NoError(t, err)
	return outcome
}

// listWrites formats each write of the operator, as in "create a-0 201".
func listWrites(h *history.History) (writes []string) {
	for _, step := range h.Steps {
		if c := step.Call; c.IsWrite() && step.Actor.Role == history.Operator {
			writes = append(writes, strings.Join(strings.Fields(fmt.Sprint(c.Verb, " ", c.Subresource, " ", c.Key.Name, " ", c.Code)), " "))
		}
	}
	return writes
}

var firstCreate = schedule.Trigger{Action: 1, Verb: "create", Kind: "ConfigMap"}

func TestFaultEffects(t *testing.T) {
	runner := newRunner(t, setUpReference)
	for name, c := range map[string]struct {
		actions  []schedule.Action
		fault    schedule.Fault
		expected []string
	}{
		"a rejected write is not applied": {
			buildActions(1), schedule.Fault{Kind: "api-error", Mode: "503", At: firstCreate},
			[]string{"create 503", "create a-0 201", "update status a 200"},
		},
		"a conflict is a real one": {
			buildActions(0), schedule.Fault{Kind: "api-error", Mode: "409", At: schedule.Trigger{Action: 1, Verb: "update", Kind: "Widget", Subresource: "status"}},
			[]string{"update status a 409", "update status a 200"},
		},
		"a lost response is applied": {
			buildActions(1), schedule.Fault{Kind: "lost-response", At: firstCreate},
			[]string{"create a-0 201", "update status a 200"},
		},
		"a stale cache hides the operator's own write": {
			buildActions(1), schedule.Fault{Kind: "stale-cache", Of: "ConfigMap", At: firstCreate},
			[]string{"create a-0 201", "update status a 200", "create a-0 409"},
		},
		"a dropped watch merges states": {
			buildActions(1, 3, 2), schedule.Fault{Kind: "dropped-watch", Mode: "relist", Of: "Widget", At: schedule.Trigger{Action: 2}, For: schedule.NewFaultDuration(2, 0)},
			[]string{"create a-0 201", "update status a 200", "create a-1 201", "update status a 200"},
		},
		"an operator that is down misses a create and its delete": {
			buildActions(0, -1, 2, -1), schedule.Fault{Kind: "restart", Mode: "crash", At: schedule.Trigger{Action: 2}, For: schedule.NewFaultDuration(3, 0)},
			[]string{"update status a 200"},
		},
		"a rewound list returns an old spec": {
			buildActions(1, 2), schedule.Fault{Kind: "rewind", Mode: "1", Of: "Widget", At: schedule.Trigger{Action: 2}, For: schedule.NewFaultDuration(0, 2*time.Second)},
			[]string{"create a-0 201", "update status a 200", "create a-1 201", "update status a 200", "delete a-1 200", "update status a 409", "create a-1 201", "update status a 409"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			outcome := runPlan(t, runner, sim.Plan{Schedule: schedule.Schedule{Actions: c.actions, Faults: []schedule.Fault{c.fault}}})
			assert.Equal(t, c.expected, slices.Compact(listWrites(outcome.History)))
			assert.Equal(t, []bool{true}, outcome.Fired)
		})
	}
}

func TestShutdownCodeRunsOnlyAfterAGracefulStop(t *testing.T) {
	runner := newRunner(t, func(mgr ctrl.Manager) error {
		return widget.NewBuilder(mgr).Complete(reconcile.Func(func(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
			create := func(name string) {
				_ = mgr.GetClient().Create(context.WithoutCancel(ctx), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: req.Namespace, GenerateName: name}})
			}
			defer create("deferred-")
			create("first-")
			return ctrl.Result{}, nil
		}))
	})
	for mode, expected := range map[string]int{"crash": 2, "crash-after": 3, "graceful": 4} {
		fault := schedule.Fault{Kind: "restart", Mode: mode, At: schedule.Trigger{Action: 1, Verb: "create", Kind: "Secret"}}
		outcome := runPlan(t, runner, sim.Plan{Schedule: schedule.Schedule{Actions: buildActions(0), Faults: []schedule.Fault{fault}}})
		assert.Len(t, listWrites(outcome.History), expected, mode)
	}
}

func TestCoalescedAndInterleavedActions(t *testing.T) {
	runner := newRunner(t, setUpReference)
	coalesced := runPlan(t, runner, sim.Plan{Schedule: schedule.Schedule{Actions: buildActions(3, 1)}, CoalescedActionIDs: []int{1}})
	assert.Equal(t, []string{"create a-0 201", "update status a 200"}, listWrites(coalesced.History))

	actions := buildActions(2, 0)
	actions[1].AfterWriteCount = new(1)
	interleaved := runPlan(t, runner, sim.Plan{Schedule: schedule.Schedule{Actions: actions}})
	assert.Equal(t, []string{"create a-0 201", "create a-1 201", "update status a 409"}, listWrites(interleaved.History)[:3])
	assert.Equal(t, []bool{true, false}, []bool{interleaved.AppliedActions[0].WasQuiescent, interleaved.AppliedActions[1].WasQuiescent})
}

func TestQuiescenceAwaitsRequeueAfter(t *testing.T) {
	for _, c := range []struct {
		delay     time.Duration
		timeouts  sim.TimeoutProfile
		isAwaited bool
	}{{5 * time.Minute, sim.ShortTimeouts, true}, {time.Hour, sim.ShortTimeouts, false}, {time.Hour, sim.LongTimeouts, true}, {10 * time.Hour, sim.LongTimeouts, false}} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			runner := newRunner(t, func(mgr ctrl.Manager) error {
				r, due := widget.New(mgr), time.Now().Add(c.delay)
				return widget.NewBuilder(mgr).Complete(reconcile.Func(func(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
					if time.Now().Before(due) {
						return ctrl.Result{RequeueAfter: time.Until(due)}, nil
					}
					return r.Reconcile(ctx, req)
				}))
			})
			outcome := runPlan(t, runner, sim.Plan{Schedule: schedule.Schedule{Actions: buildActions(1)}, Timeouts: c.timeouts})
			assert.Equal(t, c.isAwaited, len(listWrites(outcome.History)) > 0)
		})
	}
}

// While its cache still has a deleted Widget, an operator and the garbage collector undo each other.
func TestFaultInducedLoopIsNotAHotLoop(t *testing.T) {
	var drops []schedule.Fault
	for action := 1; action <= 5; action++ {
		drops = append(drops, schedule.Fault{Kind: "dropped-watch", Mode: "relist", Of: "Widget", At: schedule.Trigger{Action: action}})
	}
	for _, timeouts := range []sim.TimeoutProfile{sim.ShortTimeouts, sim.LongTimeouts} {
		outcome := runPlan(t, newRunner(t, setUpReference), sim.Plan{Schedule: schedule.Schedule{Actions: buildActions(1, 2, 1, 2, -1), Faults: drops}, Timeouts: timeouts})
		assert.Greater(t, len(listWrites(outcome.History)), 20)
		assert.Nil(t, outcome.Quiescence.HotLoopStart)
		for key := range outcome.End {
			assert.Equal(t, "kube-root-ca.crt", key.Name)
		}
	}
}

func TestCachedObjectsMatchClientGoDecoder(t *testing.T) {
	var cached, live []client.Object
	runner := newRunner(t, func(mgr ctrl.Manager) error {
		r := widget.New(mgr)
		return widget.NewBuilder(mgr).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
			var fresh v1.Widget
			if err := mgr.GetAPIReader().Get(ctx, client.ObjectKeyFromObject(w), &fresh); err != nil {
				return err
			}
			fresh.TypeMeta = w.TypeMeta // The cache's reader sets it.
			cached, live = append(cached, w.DeepCopy()), append(live, &fresh)
			return r.SyncWidget(ctx, w)
		}))
	})
	runPlan(t, runner, sim.Plan{Schedule: schedule.Schedule{Actions: buildActions(1, 2)}})
	assert.NotEmpty(t, cached)
	assert.Equal(t, live, cached)
}

func TestWriteResponsesMatchClientGoDecoder(t *testing.T) {
	collectResponses := func(newClient client.NewClientFunc) (responses []runtimeapi.Object) {
		runner := newRunner(t, func(mgr ctrl.Manager) error {
			r := widget.New(mgr)
			return widget.NewBuilder(mgr).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
				if len(responses) > 0 {
					return nil
				}
				child := widget.NewDeployment(w)
				child.Status.Replicas = 7 // The server drops this.
				for _, write := range []func() (client.Object, error){
					func() (client.Object, error) { return child, r.Create(ctx, child, client.DryRunAll) },
					func() (client.Object, error) { return w, r.Update(ctx, w) },
					func() (client.Object, error) { widget.MarkReady(w); return w, r.Status().Update(ctx, w) },
					func() (client.Object, error) {
						return w, r.Patch(ctx, w, client.RawPatch(types.MergePatchType, []byte(`{"spec":{"replicas":2}}`)))
					},
					func() (client.Object, error) {
						return w, r.Status().Patch(ctx, w, client.RawPatch(types.MergePatchType, []byte(`{"status":{"conditions":null}}`)))
					},
				} {
					o, err := write()
					if err != nil {
						return err
					}
					responses = append(responses, o.DeepCopyObject())
				}
				return nil
			}))
		})
		runner.Operators[0].Options = func() ctrl.Options { return ctrl.Options{NewClient: newClient} }
		runPlan(t, runner, sim.Plan{Schedule: schedule.Schedule{Actions: buildActions(1)}})
		return responses
	}
	decoded := collectResponses(nil)
	assert.Len(t, decoded, 5)
	assert.Equal(t, collectResponses(client.New), decoded)
}

func TestRunsAreDeterministicAndReachQuiescence(t *testing.T) {
	runner := newRunner(t, setUpReference)
	schedules := rapid.Custom(func(t *rapid.T) schedule.Schedule {
		return schedule.Schedule{Seed: rapid.Uint32().Draw(t, "seed"), Actions: buildActions(rapid.SliceOfN(rapid.Int64Range(-1, 3), 2, 6).Draw(t, "replicas")...)}
	})
	for seed := range 60 {
		s := schedules.Example(seed)
		sites := runPlan(t, runner, sim.Plan{Schedule: s, Mode: sim.CollectSites}).Sites
		for i := range 3 {
			kind := runner.Faults[(3*seed+i)%len(runner.Faults)]
			if applicable := slices.DeleteFunc(slices.Clone(sites), func(s faults.Site) bool { return !kind.Hits(s) }); len(applicable) > 0 {
				s.Faults = append(s.Faults, rapid.Custom(func(t *rapid.T) schedule.Fault {
					site := rapid.SampledFrom(applicable).Draw(t, "site")
					f := kind.Draw(t, site)
					f.Kind, f.At = kind.Name, site.Trigger
					return f
				}).Example(seed))
			}
		}
		first, second := runPlan(t, runner, sim.Plan{Schedule: s, Mode: sim.Probe}), runPlan(t, runner, sim.Plan{Schedule: s, Mode: sim.Probe})
		require.Equal(t, first.History, second.History, "%+v", s)
		require.Nil(t, first.Quiescence.HotLoopStart, "%+v", s)
	}
}

func TestLongFaultsOverlapAndDoNotAddUp(t *testing.T) {
	newStaleCache := func(kind string, action int, duration schedule.FaultDuration) schedule.Fault {
		return schedule.Fault{Kind: "stale-cache", Of: kind, At: schedule.Trigger{Action: action}, For: duration}
	}
	long := schedule.NewFaultDuration(0, 2*time.Minute)
	s := schedule.Schedule{Actions: buildActions(1, 2, 3), Faults: []schedule.Fault{newStaleCache("Widget", 1, schedule.NewFaultDuration(3, 2*time.Minute)), newStaleCache("Secret", 1, long), newStaleCache("Pod", 2, long)}}
	outcome := runPlan(t, newRunner(t, setUpReference), sim.Plan{Schedule: s, Timeouts: sim.LongTimeouts})
	assert.Equal(t, []bool{true, false, false}, outcome.Fired, "the operator does not watch Secrets or Pods")
	steps := outcome.Steps
	firstFault := steps[slices.IndexFunc(steps, func(step history.Step) bool { return step.Actor.Role == history.Fault })]
	assert.Less(t, steps[firstFault.FaultEndStep].Time-firstFault.Time, 3*time.Minute)
}
