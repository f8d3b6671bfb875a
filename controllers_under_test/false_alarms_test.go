package controllers

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/corpus"
	"github.com/levelcheck/levelcheck/controllers_under_test/correct"
	"github.com/levelcheck/levelcheck/controllers_under_test/mutants"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
	"github.com/levelcheck/levelcheck/faults"
	"github.com/levelcheck/levelcheck/harness"
	"github.com/levelcheck/levelcheck/harness/schedule"
	"github.com/levelcheck/levelcheck/properties"
)

// A child that appears and disappears within one watch gap produces no event, whoever deletes it.
func TestEventLostInWatchGapPasses(t *testing.T) {
	deleteChild := schedule.Action{Do: schedule.Delete, Target: schedule.Target{APIVersion: "v1", Kind: "ConfigMap", Namespace: metav1.NamespaceDefault, Name: "a-0"}}
	withExistingChild := corpus.NewConfig(setUpWithoutStatus)
	withExistingChild.Objects = []client.Object{&corev1.ConfigMap{Namespace: metav1.NamespaceDefault, Name: "a-0"}}
	for name, testCase := range map[string]struct {
		config harness.Config
		action schedule.Action
	}{
		"adopted and deleted":     {withExistingChild, deleteChild},
		"deleted by an action":    {corpus.NewConfig(setUpWithoutStatus), deleteChild},
		"deleted by the operator": {corpus.NewConfig(setUpChildReplacement), newEdit("color", "blue")},
	} {
		s := newSchedule(newWatchFault(faults.DroppedWatch, "relist", 1, "ConfigMap", 2), newCreate("a", "red", 1), testCase.action)
		t.Run(name+"/default", func(t *testing.T) { assertReplayPasses(t, testCase.config, s) })
		t.Run(name+"/strict", func(t *testing.T) {
			cfg := testCase.config
			cfg.Strict = []string{"lost-event"}
			assertReplayFails(t, cfg, s, "idempotence/ConfigMap")
		})
	}
}

// setUpChildReplacement deletes an outdated child, and creates its replacement after the delete event.
func setUpChildReplacement(mgr ctrl.Manager) error {
	r := widget.NewUncached(mgr)
	return widget.NewBuilder(mgr).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
		child := widget.NewConfigMap(w, "config")
		switch err := r.Get(ctx, client.ObjectKeyFromObject(child), child); {
		case apierrors.IsNotFound(err):
			return r.EnsureConfigMap(ctx, w, child)
		case err != nil || child.Data["color"] == w.Spec.Color:
			return err
		}
		return r.DeleteObjects(ctx, child)
	}))
}

func TestManyChildrenAreNoHotLoop(t *testing.T) {
	cfg := corpus.NewConfig(func(mgr ctrl.Manager) error {
		r := widget.New(mgr)
		return widget.NewBuilder(mgr).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error { return r.ScaleChildren(ctx, w, 700) }))
	})
	assertReplayPasses(t, cfg, newSchedule(newCreate("a", "red", 1), makeConcurrent(newCreate("b", "red", 1), 0), makeConcurrent(newCreate("c", "red", 1), 0)))
}

func makeConcurrent(action schedule.Action, afterWriteCount int) schedule.Action {
	action.AfterWriteCount = &afterWriteCount
	return action
}

// A Widget can expire before a reference edits it, so that only the run deletes children for that edit.
func TestExpiringObjectPasses(t *testing.T) {
	for _, ttl := range []time.Duration{time.Minute, 5 * time.Minute} {
		cfg := corpus.NewConfig(func(mgr ctrl.Manager) error {
			r := widget.New(mgr)
			return widget.NewBuilder(mgr).Complete(reconcile.Func(func(ctx context.Context, req ctrl.Request) (result ctrl.Result, err error) {
				_, err = r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
					remaining := ttl - time.Since(w.CreationTimestamp.Time)
					if remaining <= 0 {
						return r.DeleteObjects(ctx, w)
					}
					result.RequeueAfter = remaining
					return r.SyncWidget(ctx, w)
				})(ctx, req)
				return result, err
			}))
		})
		t.Run(ttl.String()+"/scale-down", func(t *testing.T) {
			assertReplayPasses(t, cfg, newSchedule(newCreate("a", "red", 3), makeConcurrent(newEdit("replicas", int64(0)), 4)))
		})
		t.Run(ttl.String()+"/search", func(t *testing.T) { assertSearchPasses(t, cfg) })
	}
}

// The controller does not watch its children, and a ticker repairs them.
func TestSlowTickerIsAwaited(t *testing.T) {
	cfg := corpus.NewConfig(func(mgr ctrl.Manager) error {
		r, ticks := widget.New(mgr), make(chan event.GenericEvent)
		tick := manager.RunnableFunc(func(ctx context.Context) error {
			for ticker := time.Tick(10 * time.Minute); ; {
				select {
				case <-ticker:
				case <-ctx.Done():
					return nil
				}
				select {
				case ticks <- event.GenericEvent{Object: &v1.Widget{Namespace: metav1.NamespaceDefault, Name: "a"}}:
				case <-ctx.Done():
				}
			}
		})
		return errors.Join(mgr.Add(tick), ctrl.NewControllerManagedBy(mgr).For(&v1.Widget{}).WatchesRawSource(source.Channel(ticks, &handler.EnqueueRequestForObject{})).Complete(r))
	})
	assertReplayPasses(t, cfg, newSchedule(newCreate("a", "red", 1), newDrift(), newEdit("color", "blue"), newDrift()))
}

func TestStatusThatMirrorsAdoptedChildPasses(t *testing.T) {
	cfg := corpus.NewConfig(setUpGenerationMirror(func(ctx context.Context, r *widget.Reconciler, w *v1.Widget, generation int64) error {
		return r.UpdateStatus(ctx, w, func() { w.Status.Revisions = generation })
	}))
	t.Run("default", func(t *testing.T) { assertReplayPasses(t, cfg, newInheritanceSchedule()) })
	t.Run("strict", func(t *testing.T) {
		strict := cfg
		strict.Strict = []string{"inherited-child"}
		assertReplayFails(t, strict, newInheritanceSchedule(), "same-end-state/Widget.status.revisions")
	})
}

func TestOwnerThatNoReferenceHasPasses(t *testing.T) {
	assertReplayPasses(t, corpus.NewConfig(setUpGrandchild), newSchedule(newCreate("a", "red", 1), newCallFault(faults.APIError, "500", 1, "create", "Secret")))
}

// The controller adopts a ConfigMap from a pool, or creates one if the adoption fails. Both are correct.
func TestSecondCorrectOutcomeNeedsOneIgnoreLine(t *testing.T) {
	cfg := corpus.NewConfig(func(mgr ctrl.Manager) error {
		r := widget.NewUncached(mgr)
		return widget.NewBuilder(mgr).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
			if children, err := r.ListConfigMaps(ctx, w); err != nil || len(children) > 0 {
				return err
			}
			pooled := &corev1.ConfigMap{}
			if r.Get(ctx, client.ObjectKey{Namespace: w.Namespace, Name: "pooled"}, pooled) == nil &&
				ctrl.SetControllerReference(w, pooled, r.Scheme()) == nil && r.Update(ctx, pooled) == nil {
				return nil
			}
			return r.Create(ctx, widget.NewConfigMap(w, "dedicated"))
		}))
	})
	cfg.Objects = []client.Object{&corev1.ConfigMap{Namespace: metav1.NamespaceDefault, Name: "pooled"}}
	s := newSchedule(newCreate("a", "red", 1), newCallFault(faults.APIError, "500", 1, "update", "ConfigMap"))
	// Each entry names one child, so other ConfigMaps are still checked.
	ignore := []string{"no-excess/ConfigMap/{owner}-dedicated", "same-end-state/ConfigMap.metadata.ownerReferences/pooled"}
	t.Run("undeclared", func(t *testing.T) {
		assert.Contains(t, assertReplayFails(t, cfg, s, ignore[0]).String(), properties.FormatIgnoreHint(ignore...))
	})
	t.Run("declared", func(t *testing.T) {
		declared := cfg
		declared.Ignore = ignore
		assertReplayPasses(t, declared, s)
	})
}

func TestStrictSameEndStateAllowsCreateOrUpdate(t *testing.T) {
	cfg := corpus.NewReferenceConfig()
	cfg.Strict = []string{properties.SameEndState.Name}
	t.Run("readoption", func(t *testing.T) { assertReplayPasses(t, cfg, newReadoptionSchedule()) })
	t.Run("search", func(t *testing.T) { assertSearchPasses(t, cfg) })
}

func TestMissingWatchIsOneFinding(t *testing.T) {
	const id = "idempotence/ConfigMap.drift/{owner}-*"
	// newConfig returns the reference controller without Owns. It calls next after scaling the children.
	newConfig := func(next func(*widget.Reconciler) widget.SyncFunc) harness.Config {
		return corpus.NewConfig(func(mgr ctrl.Manager) error {
			r := widget.New(mgr)
			return ctrl.NewControllerManagedBy(mgr).For(&v1.Widget{}).Complete(r.ForEachLiveWidget(r.ScaleThen(next(r))))
		})
	}
	cfg := newConfig(func(r *widget.Reconciler) widget.SyncFunc { return r.ReportReady })
	accept := map[string]string{id: "the watch is missing"}
	t.Run("found", func(t *testing.T) {
		findings := harness.New(t, cfg).Search(harness.Search{Seed: 1, Shrink: true}).Findings
		require.Len(t, findings, 1)
		assert.Equal(t, id, findings[0].ID, findings[0])
	})
	// assertOnlyID asserts that expectedID occurs, and covers every finding of a search with faultKinds.
	assertOnlyID := func(t *testing.T, expectedID string, faultKinds []faults.Kind) {
		const scheduleCount = 200
		accepted := cfg
		accepted.Accept, accepted.Faults = map[string]string{expectedID: accept[id]}, faultKinds
		result := harness.New(t, accepted).Search(harness.Search{Seed: 1, Runs: scheduleCount, Shrink: true})
		mustPass(t, result, scheduleCount)
		assert.Positive(t, result.AcceptedCounts[expectedID])
	}
	t.Run("current cache", func(t *testing.T) {
		assertOnlyID(t, id, []faults.Kind{faults.DuplicateEvents, faults.Restart, faults.APIError, faults.LostResponse, faults.Pause, faults.SlowCollection})
	})
	// Without the watch, the controller also misses its own delayed writes. That is not drift, so it has
	// another ID, but it must not be reported by another property or for the Widget's status.
	t.Run("stale cache", func(t *testing.T) { assertOnlyID(t, "idempotence/ConfigMap", faults.Default()) })
	t.Run("second bug", func(t *testing.T) {
		accepted := newConfig(func(r *widget.Reconciler) widget.SyncFunc {
			return func(ctx context.Context, w *v1.Widget) error {
				neverUpdated := &corev1.ConfigMap{ObjectMeta: widget.NewChildMeta(w, "theme"), Data: map[string]string{"color": w.Spec.Color}}
				return r.EnsureChild(ctx, w, neverUpdated)
			}
		})
		accepted.Accept = accept
		assertReplayFails(t, accepted, newSchedule(newCreate("a", "red", 1), newDrift(), newEdit("color", "blue")), "history-independence/ConfigMap.data.color/{owner}-theme")
	})
}

// An update of the main resource cannot write the status, although its body has one.
func TestMainResourceUpdateIsNoStatusWrite(t *testing.T) {
	cfg := corpus.NewConfig(func(mgr ctrl.Manager) error {
		r := widget.NewUncached(mgr)
		return widget.NewBuilder(mgr).Owns(&appsv1.StatefulSet{}).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
			deployment := widget.NewDeployment(w)
			set := &appsv1.StatefulSet{ObjectMeta: deployment.ObjectMeta, Spec: appsv1.StatefulSetSpec{Selector: deployment.Spec.Selector, Template: deployment.Spec.Template}}
			if err := r.EnsureChild(ctx, w, set, func() { set.Spec.Replicas = &w.Spec.Replicas }); err != nil {
				return err
			}
			time.Sleep(time.Minute) // The StatefulSet's status advances.
			return r.EnsureChild(ctx, w, set, func() { metav1.SetMetaDataAnnotation(&set.ObjectMeta, "replicas", fmt.Sprint(w.Spec.Replicas)) })
		}))
	})
	cfg.Strict = []string{properties.LinearizableStatus.Name}
	assertReplayPasses(t, cfg, newSchedule(newCreate("a", "red", 1), newEdit("replicas", int64(2))))
}

// The report must name the error, not the status that the error leaves unset.
func TestMissingIndexIsReportedAsEndlessError(t *testing.T) {
	cfg := corpus.NewConfig(func(mgr ctrl.Manager) error {
		r := widget.New(mgr)
		return widget.NewBuilder(mgr).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
			if w.Status.Phase == "" {
				return r.UpdateStatus(ctx, w, func() { w.Status.Phase = "Pending" })
			}
			if err := r.List(ctx, &corev1.ConfigMapList{}, client.MatchingFields{"owner": w.Name}); err != nil {
				return err
			}
			return r.UpdateStatus(ctx, w, func() { w.Status.Phase = "Ready" })
		}))
	})
	findings := harness.New(t, cfg).Search(harness.Search{Seed: 1, Shrink: true}).Findings
	require.Len(t, findings, 1)
	assert.Equal(t, "convergence/Widget.errors/returned", findings[0].ID)
	assert.Contains(t, findings[0].Message, "field:owner does not exist")
}

// forwardingTransport is a transport wrapper in a test file.
type forwardingTransport struct{ next http.RoundTripper }

func (f forwardingTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	return f.next.RoundTrip(request)
}

func TestSourceIsNotTheTransportWrapper(t *testing.T) {
	cfg := corpus.NewConfig(func(mgr ctrl.Manager) error {
		config := rest.CopyConfig(mgr.GetConfig())
		config.Wrap(func(next http.RoundTripper) http.RoundTripper { return forwardingTransport{next} })
		wrapped, err := client.New(config, client.Options{Scheme: mgr.GetScheme()})
		if err != nil {
			return err
		}
		return ctrl.NewControllerManagedBy(mgr).For(&v1.Widget{}).Complete(&widget.Reconciler{Client: wrapped})
	})
	finding := assertReplayFails(t, cfg, newSchedule(newCreate("a", "red", 1), newDrift()), "idempotence/ConfigMap")
	assert.Contains(t, finding.Source, "children.go:")
	assert.NotContains(t, finding.String(), "false_alarms_test.go")
}

// The retries against a stale cache are not periodic work while the informer backs off after the partition.
func TestRunWaitsForWatchToReconnect(t *testing.T) {
	droppedWatch, partition := newCallFault(faults.DroppedWatch, "resume", 1, "update", "Widget/status"), newCallFault(faults.Partition, "", 3, "update", "Widget/status")
	droppedWatch.Of, droppedWatch.For, partition.For = "Widget", schedule.NewFaultDuration(1, 0), schedule.NewFaultDuration(1, 5*time.Second)
	s := newSchedule(newCreate("a", "red", 1), newDelete("a", ""), makeConcurrent(newCreate("a", "red", 0), 0), newEdit("color", "red"), droppedWatch, partition)
	assert.Nil(t, harness.New(t, corpus.NewConfig(correct.RetriesOnConflict)).Replay(s))
}

func TestDriftOfPredecessorsChildHasTheIDOfDrift(t *testing.T) {
	create, deleteClaim := newCreate("a", "red", 1), newDrift()
	deleteClaim.Child.Kind = "PersistentVolumeClaim"
	t.Run("retained child", func(t *testing.T) {
		s := newSchedule(create, newWatchFault(faults.StaleCache, "", 2, deleteClaim.Child.Kind, 3), deleteClaim, newDelete("a", ""), create)
		assertReplayFails(t, corpus.NewConfig(correct.KeepsVolumes), s, "idempotence/PersistentVolumeClaim.drift")
	})
	t.Run("adopted child", func(t *testing.T) {
		cfg := corpus.NewConfig(func(mgr ctrl.Manager) error { return mutants.OneStepPerWakeup(mgr, mutants.Fixed) })
		assertReplayFails(t, cfg, newSchedule(create, newDelete("a", metav1.DeletePropagationOrphan), create, newDrift()), "idempotence/ConfigMap.drift")
	})
}

func TestRelabeledChildLostInWatchGapPasses(t *testing.T) {
	removeLabels, droppedWatch := newDrift(), newCallFault(faults.DroppedWatch, "relist", 2, "update", "ConfigMap")
	removeLabels.Body = map[string]any{"metadata": map[string]any{"labels": nil}}
	droppedWatch.Of, droppedWatch.For = "ConfigMap", schedule.NewFaultDuration(1, 0)
	cfg, s := corpus.GetBug("blind_without_label").Fixed, newSchedule(newCreate("a", "red", 0), removeLabels, newDrift(), droppedWatch)
	t.Run("default", func(t *testing.T) { assertReplayPasses(t, cfg, s) })
	t.Run("created and unlabeled", func(t *testing.T) {
		droppedWatch.At = schedule.Trigger{Action: 1, Verb: "create", Kind: "ConfigMap"}
		assertReplayPasses(t, cfg, newSchedule(newCreate("a", "red", 0), removeLabels, droppedWatch))
	})
	t.Run("strict", func(t *testing.T) {
		cfg := cfg
		cfg.Strict = []string{"lost-event"}
		assertReplayFails(t, cfg, s, "idempotence/ConfigMap.drift")
	})
}

// client-go relists, instead of resuming, after a watch that ends within a second.
func TestEventLostInRelistAfterShortWatchPasses(t *testing.T) {
	s := newSchedule(newCreate("a", "red", 0), newDelete("a", metav1.DeletePropagationOrphan),
		schedule.Fault{Kind: faults.Restart.Name, Mode: "crash", At: schedule.Trigger{Action: 3}},
		newWatchFault(faults.DroppedWatch, "resume", 3, "ConfigMap", 0), newCreate("a", "red", 1))
	assertReplayPasses(t, corpus.GetBug("ignores_tombstones").Fixed, s)
}

func TestChildThatOnlyTheReferenceLeavesDeletedIsNoLeak(t *testing.T) {
	create, deleteChild := newCreate("a", "red", 0), newDrift()
	deleteChild.Child.Kind = "ValidatingWebhookConfiguration"
	s := newSchedule(create, newDelete("a", ""), create, schedule.Fault{Kind: faults.Restart.Name, Mode: "crash", At: schedule.Trigger{Action: 4}}, deleteChild)
	assertReplayPasses(t, corpus.GetBug("keeps_old_match_condition").Fixed, s)
}

func TestEvictedPodIsNoStaleReplica(t *testing.T) {
	s := newSchedule(newCreate("a", "red", 3), newDisruption(schedule.EvictPod), newEdit("replicas", int64(2)))
	assertReplayPasses(t, corpus.GetBug("marks_pod_before_labeling").Fixed, s)
}
