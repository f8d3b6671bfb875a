package harness_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
	"github.com/levelcheck/levelcheck/faults"
	"github.com/levelcheck/levelcheck/harness"
	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/harness/schedule"
	"github.com/levelcheck/levelcheck/harness/workload"
)

func TestControllerWarmup(t *testing.T) {
	t.Parallel()
	c := newWidgetConfig(func(mgr ctrl.Manager) error { return widget.New(mgr).SetupWithManager(mgr) })
	c.Options = func() ctrl.Options { return ctrl.Options{Controller: config.Controller{EnableWarmup: new(true)}} }
	c.Goal = checkAllObserved
	checkFewSchedules(t, c)
}

func TestSyncPeriodOfOneKindReplacesAWatch(t *testing.T) {
	t.Parallel()
	c := newWidgetConfig(func(mgr ctrl.Manager) error {
		return ctrl.NewControllerManagedBy(mgr).For(&v1.Widget{}).Complete(widget.NewUncached(mgr))
	})
	c.Options = func() ctrl.Options {
		return ctrl.Options{Cache: cache.Options{ByObject: map[client.Object]cache.ByObject{&v1.Widget{}: {SyncPeriod: new(5 * time.Minute)}}}}
	}
	c.Runs, c.Faults = 8, []faults.Kind{}
	harness.Check(t, c)
}

// drainWatch reads a watch of the Secrets in the default namespace until the server ends it.
func drainWatch(ctx context.Context, mgr ctrl.Manager, timeoutSeconds int64) error {
	clientset, err := kubernetes.NewForConfig(mgr.GetConfig())
	if err != nil {
		return err
	}
	watcher, err := clientset.CoreV1().Secrets(metav1.NamespaceDefault).Watch(ctx, metav1.ListOptions{TimeoutSeconds: &timeoutSeconds})
	if err != nil {
		return err
	}
	for range watcher.ResultChan() { //nolint:revive // Only the end matters.
	}
	return nil
}

func TestWatchEndsAtItsTimeout(t *testing.T) {
	assertPasses(t, func(mgr ctrl.Manager) error {
		r := widget.New(mgr)
		return widget.NewBuilder(mgr).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
			if err := drainWatch(ctx, mgr, 1); err != nil {
				return err
			}
			return r.SyncWidget(ctx, w)
		}))
	})
}

func TestRenewedWatchDoesNotPreventQuiescence(t *testing.T) {
	assertPasses(t, func(mgr ctrl.Manager) error {
		return errors.Join(widget.New(mgr).SetupWithManager(mgr), mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
			wait.UntilWithContext(ctx, func(ctx context.Context) { _ = drainWatch(ctx, mgr, 60) }, time.Second) // The next call retries.
			return nil
		})))
	})
}

func TestLatencyOfConcurrentWritesOverlaps(t *testing.T) {
	t.Parallel()
	const writeCount = 8
	c := newWidgetConfig(func(mgr ctrl.Manager) error {
		r := widget.New(mgr)
		return widget.NewBuilder(mgr).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
			var group errgroup.Group
			start := time.Now()
			for i := range int32(writeCount) {
				group.Go(func() error { return r.EnsureConfigMap(ctx, w, widget.NewConfigMap(w, i)) })
			}
			err := group.Wait()
			if elapsed := time.Since(start); elapsed > writeCount/2*time.Second {
				panic(fmt.Sprintf("%d concurrent writes took %s", writeCount, elapsed))
			}
			return err
		}))
	})
	c.Faults = []faults.Kind{faults.Latency}
	checkFewSchedules(t, c)
}

func TestWriteOfFormerLeaderLandsAfterElection(t *testing.T) {
	for _, leaseDuration := range []time.Duration{15 * time.Second, 137 * time.Second} {
		t.Run(leaseDuration.String(), func(t *testing.T) {
			t.Parallel()
			c := newWidgetConfig(setUpWidgets)
			c.Options = func() ctrl.Options {
				return ctrl.Options{
					LeaderElection: true, LeaderElectionID: "widgets.example.com",
					LeaseDuration: &leaseDuration, RenewDeadline: new(leaseDuration * 3 / 4), RetryPeriod: new(leaseDuration / 5),
				}
			}
			c.Faults = []faults.Kind{faults.Failover}
			c.Properties = newReachabilityProperties(func(steps []history.Step) bool {
				var writers []int
				for _, s := range steps {
					if s.Actor.Role == history.Operator && s.Call.IsWrite() && s.Call.Reconcile != nil {
						if writers = append(writers, s.Actor.Replica); s.Call.OutcomeUnknown && len(writers) > 1 && writers[len(writers)-2] != s.Actor.Replica {
							return true
						}
					}
				}
				return false
			})
			assert.Equal(t, "reachability", findFirstFinding(t, c).Property)
		})
	}
}

// replayFaultAtFirstCreate runs a controller that calls hook after each sync, with fault at its first create.
func replayFaultAtFirstCreate(t *testing.T, fault schedule.Fault, hook func(ctrl.Manager, error)) *harness.Finding {
	c := newWidgetConfig(func(mgr ctrl.Manager) error {
		r := widget.New(mgr)
		return widget.NewBuilder(mgr).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
			err := r.SyncWidget(ctx, w)
			hook(mgr, err)
			return err
		}))
	})
	create := workload.For(c.Scheme).Create(&v1.Widget{Namespace: "default", Name: "a", Spec: v1.WidgetSpec{Color: "red", Replicas: 1}})
	create.ID, fault.At = 1, schedule.Trigger{Action: 1, Verb: "create", Kind: "ConfigMap"}
	return harness.New(t, c).Replay(schedule.Schedule{Actions: []schedule.Action{create}, Faults: []schedule.Fault{fault}})
}

func TestClientRetriesTooManyRequests(t *testing.T) {
	t.Parallel()
	for mode, isRetried := range map[string]bool{"429": true, "503": false} {
		t.Run(mode, func(t *testing.T) {
			finding := replayFaultAtFirstCreate(t, schedule.Fault{Kind: faults.APIError.Name, Mode: mode}, func(_ ctrl.Manager, err error) {
				if err != nil {
					panic(err)
				}
			})
			assert.Equal(t, isRetried, finding == nil)
		})
	}
}

func TestDiscoveryFailsDuringPartition(t *testing.T) {
	t.Parallel()
	fault := schedule.Fault{Kind: faults.Partition.Name, For: schedule.NewFaultDuration(0, 5*time.Second)}
	finding := replayFaultAtFirstCreate(t, fault, func(mgr ctrl.Manager, _ error) {
		if _, err := kubernetes.NewForConfigOrDie(mgr.GetConfig()).ServerVersion(); err != nil {
			panic("discovery failed")
		}
	})
	require.NotNil(t, finding)
	assert.Contains(t, finding.Message, "discovery failed")
}

func TestClientWithTimeoutIsNotThrottled(t *testing.T) {
	t.Parallel()
	c := newWidgetConfig(newClientsetSetup(func(ctx context.Context, config *rest.Config, _ kubernetes.Interface) error {
		config = rest.CopyConfig(config)
		config.Timeout = time.Minute
		clientset, start := kubernetes.NewForConfigOrDie(config), time.Now()
		for range 250 {
			if _, err := clientset.CoreV1().Namespaces().Get(ctx, "default", metav1.GetOptions{}); err != nil || time.Since(start) > 30*time.Second {
				panic(fmt.Sprint("the request is delayed or fails: ", err))
			}
		}
		return nil
	}))
	create := workload.For(c.Scheme).Create(&v1.Widget{Namespace: "default", Name: "a"})
	create.ID = 1
	assert.Nil(t, harness.New(t, c).Replay(schedule.Schedule{Actions: []schedule.Action{create}}))
}
