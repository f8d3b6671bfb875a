package controllers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/corpus"
	"github.com/levelcheck/levelcheck/controllers_under_test/correct"
	"github.com/levelcheck/levelcheck/controllers_under_test/replicaset"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
	"github.com/levelcheck/levelcheck/faults"
	"github.com/levelcheck/levelcheck/harness"
	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/harness/schedule"
	"github.com/levelcheck/levelcheck/properties"
)

// waiverCase is a correct controller and a schedule that passes only because of one waiver.
type waiverCase struct {
	setup    func(ctrl.Manager) error
	within   time.Duration
	ignore   []string
	schedule schedule.Schedule
	// expectedID is a prefix of the ID of the finding that occurs if the waiver is disabled.
	expectedID string
}

func (c waiverCase) newConfig(strict ...string) harness.Config {
	cfg := corpus.NewConfig(c.setup)
	cfg.Within, cfg.Ignore, cfg.Strict = c.within, c.ignore, strict
	return cfg
}

func listWaiverCases() map[string]waiverCase {
	reference := corpus.NewReferenceConfig().Setup
	create, editToBlue := newCreate("a", "red", 1), newEdit("color", "blue")
	return map[string]waiverCase{
		"exit-after-failed-request": {
			setup: setUpStartupCheck, expectedID: "no-panic",
			schedule: newSchedule(create, newCallFault(faults.APIError, "500", 0, "get", "Namespace")),
		},
		"readoption": {
			setup: reference, expectedID: "same-end-state/readopted/ConfigMap",
			schedule: newReadoptionSchedule(),
		},
		"status-heartbeat": {
			setup: setUpLastReconcileTime, expectedID: "idempotence/Widget.status.heartbeat",
			schedule: newSchedule(create),
		},
		"timer-driven": {
			setup: setUpTokenRotation, expectedID: "idempotence/Secret.data.token",
			schedule: newSchedule(create),
		},
		"orphaning-delete": {
			setup: reference, expectedID: "no-leak/ConfigMap",
			schedule: newSchedule(create, newDelete("a", metav1.DeletePropagationOrphan)),
		},
		"lost-event": {
			setup: setUpWithoutStatus, expectedID: "idempotence/ConfigMap",
			schedule: newSchedule(newWatchFault(faults.DroppedWatch, "relist", 1, "ConfigMap", 2), create, newDrift()),
		},
		"inherited-child": {
			setup: setUpVolumeClaim, expectedID: "same-end-state/PersistentVolumeClaim.spec.storageClassName",
			schedule: newInheritanceSchedule(),
		},
		"server-assigned-value": {
			setup: setUpGenerationMirror(annotateGeneration), expectedID: "same-end-state/Widget.metadata.annotations.server-generation",
			schedule: newInheritanceSchedule(),
		},
		"concurrent-action": {
			setup: setUpVolumeClaim, expectedID: "same-end-state/PersistentVolumeClaim.spec.storageClassName",
			schedule: newSchedule(schedule.Fault{Kind: faults.Restart.Name, Mode: "crash", At: schedule.Trigger{Action: 1}, For: schedule.NewFaultDuration(2, 0)}, create, editToBlue),
		},
		"no-comparable-reference": {
			setup: setUpGrandchild, expectedID: "no-excess/Secret",
			schedule: newSchedule(create),
		},
		"unknown-outcome": {
			setup: func(mgr ctrl.Manager) error { return replicaset.New(mgr).SetupWithManager(mgr) }, expectedID: "no-excess/ConfigMap",
			schedule: newSchedule(newWatchFault(faults.StaleCache, "", 1, "ConfigMap", 0), create, newCallFault(faults.LostResponse, "", 1, "create", "ConfigMap")),
		},
		"replaced-child": {
			setup: setUpChildPerColor, expectedID: "no-excess/ConfigMap",
			schedule: newSchedule(newWatchFault(faults.StaleCache, "", 1, "ConfigMap", 2), create, editToBlue),
		},
		"repeated-task": {
			setup: setUpRepeatableJob, expectedID: "no-excess/Job",
			schedule: newSchedule(create, newCallFault(faults.APIError, "500", 1, "update", "Widget/status")),
		},
		"retained-data": {
			setup: correct.KeepsVolumes, expectedID: "no-leak/PersistentVolumeClaim", ignore: []string{"idempotence/PersistentVolumeClaim.drift"},
			schedule: newSchedule(create, newDelete("a", "")),
		},
		"contended-child": {
			setup: setUpChildNamedByColor, expectedID: "same-end-state/ConfigMap",
			schedule: newSchedule(create, newCreate("b", "red", 1), newDrift(), newCallFault(faults.APIError, "500", 3, "create", "ConfigMap")),
		},
		"shared-object": {
			setup: setUpSharedConfigMap, expectedID: "no-leak/ConfigMap/shared",
			schedule: newSchedule(create, newCreate("b", "red", 1), newDelete("a", "")),
		},
		"failed-task": {
			setup: correct.ReportsFailedJob, expectedID: "history-independence/ConfigMap.data.color",
			schedule: newSchedule(create, newDisruption(schedule.FailJob), editToBlue),
		},
		"failure-timing": {
			setup: correct.RecordsOutages, expectedID: "same-end-state/Widget.status.history",
			schedule: newSchedule(create, withDuration(newWatchFault(faults.DroppedWatch, "relist", 2, "Pod", 1), time.Minute), newDisruption(schedule.CrashPod)),
		},
		"unstartable-pod": {
			setup: correct.UsesExternalSecret, expectedID: "history-independence/Widget.status.replicas",
			schedule: newSchedule(create, editToBlue),
		},
		"finalizer-in-use": {
			setup: setUpInUseProtection, expectedID: "convergence/Widget.metadata.finalizers",
			schedule: newSchedule(newCreate("red", "green", 1), create, newDelete("red", "")),
		},
		"unsatisfiable-spec": {
			setup: setUpLicenseCheck, expectedID: "convergence/Widget.errors",
			schedule: newSchedule(newCreate("a", "blue", 1)),
		},
		"reported-refusal": {
			setup: setUpImmutableColor, expectedID: "history-independence/ConfigMap.data.color",
			schedule: newSchedule(create, editToBlue),
		},
		"default-backoff": {
			setup: reference, within: time.Minute, expectedID: "convergence/slow",
			schedule: newSchedule(create, withDuration(newCallFault(faults.Partition, "", 1, "create", "ConfigMap"), 3*time.Minute)),
		},
		"transient-revert": {
			setup: correct.ReportsErrors, expectedID: "linearizable-status/Widget.status.conditions",
			schedule: newSchedule(create,
				newCallFault(faults.APIError, "500", 1, "create", "ConfigMap"),
				schedule.Fault{Kind: faults.StaleCache.Name, At: schedule.Trigger{Action: 1, Verb: "patch", Kind: "Widget", Subresource: "status"}, Of: "Widget", For: schedule.NewFaultDuration(0, time.Second)}),
		},
		"predecessor-write": {
			setup: setUpDetachedStatusPatch, expectedID: "observed-generation/Widget.status.observedGeneration",
			schedule: newSchedule(create, editToBlue,
				schedule.Fault{Kind: faults.Pause.Name, Mode: "request", At: schedule.Trigger{Action: 2, Verb: "patch", Kind: "Widget", Subresource: "status"}, For: schedule.NewFaultDuration(2, 0)},
				newDelete("a", ""), create),
		},
	}
}

func TestWaivers(t *testing.T) {
	testCases := listWaiverCases()
	require.ElementsMatch(t, properties.ListWaivers(), slices.Collect(maps.Keys(testCases)))
	for _, name := range properties.ListWaivers() {
		testCase := testCases[name]
		assert.True(t, slices.ContainsFunc(corpus.ListBugs(), func(bug corpus.Bug) bool { return slices.Contains(bug.Waivers, name) }),
			"expected a bug with %s in corpus.Bug.Waivers", name)
		t.Run(name+"/enabled", func(t *testing.T) { assertReplayPasses(t, testCase.newConfig(), testCase.schedule) })
		t.Run(name+"/disabled", func(t *testing.T) {
			assertReplayFails(t, testCase.newConfig(name), testCase.schedule, testCase.expectedID)
		})
		// A controller with a bug would not justify the waiver.
		t.Run(name+"/search", func(t *testing.T) { assertSearchPasses(t, testCase.newConfig()) })
	}
}

func assertSearchPasses(t *testing.T, cfg harness.Config) {
	t.Helper()
	mustPass(t, harness.New(t, cfg).Search(harness.Search{Seed: *seed, Runs: *schedules, Shrink: true}), *schedules)
}

// assertReplayPasses also asserts that every action of s was applied, and that every fault was injected.
func assertReplayPasses(t *testing.T, cfg harness.Config, s schedule.Schedule) {
	t.Helper()
	cfg.Properties = append(properties.Default(), properties.Property{Name: "schedule-applied", Check: func(e *properties.Evidence) []properties.Finding {
		faultCount := len(slices.DeleteFunc(slices.Clone(e.Run.Steps), func(step history.Step) bool { return step.Actor.Role != history.Fault }))
		if len(e.Run.AppliedActions) == len(s.Actions) && faultCount >= len(s.Faults) {
			return nil
		}
		return []properties.Finding{{Message: fmt.Sprintf("%d of %d actions and %d of %d faults took effect", len(e.Run.AppliedActions), len(s.Actions), faultCount, len(s.Faults))}}
	}})
	if finding := harness.New(t, cfg).Replay(s); finding != nil {
		t.Errorf("expected no finding; actual %s:\n%s", finding.ID, finding)
	}
}

// assertReplayFails returns the finding of s, whose ID must start with expectedID.
func assertReplayFails(t *testing.T, cfg harness.Config, s schedule.Schedule, expectedID string) *harness.Finding {
	t.Helper()
	finding := harness.New(t, cfg).Replay(s)
	require.NotNil(t, finding, "expected %s", expectedID)
	assert.True(t, properties.MatchesID(expectedID, finding.ID), "expected %s; actual %s:\n%s", expectedID, finding.ID, finding)
	return finding
}

// newSchedule returns a schedule of entries, each an Action or a Fault. It numbers the actions from 1.
func newSchedule(entries ...any) (s schedule.Schedule) {
	for _, entry := range entries {
		if action, isAction := entry.(schedule.Action); isAction {
			action.ID = len(s.Actions) + 1
			s.Actions = append(s.Actions, action)
		} else {
			s.Faults = append(s.Faults, entry.(schedule.Fault))
		}
	}
	return s
}

// newReadoptionSchedule orphans the child of a Widget whose deletion the operator's cache does not show yet.
func newReadoptionSchedule() schedule.Schedule {
	return newSchedule(newCreate("a", "red", 1), newWatchFault(faults.StaleCache, "", 2, "Widget", 1), newDelete("a", metav1.DeletePropagationOrphan))
}

// newInheritanceSchedule re-creates a Widget with another spec before the garbage collector deletes its children.
func newInheritanceSchedule() schedule.Schedule {
	return newSchedule(newCreate("a", "red", 1), newWatchFault(faults.SlowCollection, "", 2, "", 2), newDelete("a", ""), newCreate("a", "blue", 2))
}

func newWidgetTarget(name string) schedule.Target {
	return schedule.Target{APIVersion: v1.GroupVersion.String(), Kind: "Widget", Namespace: metav1.NamespaceDefault, Name: name}
}

func newCreate(name, color string, replicas int64) schedule.Action {
	return schedule.Action{Do: schedule.Create, Target: newWidgetTarget(name), Body: map[string]any{"spec": map[string]any{"color": color, "replicas": replicas}}}
}

// newEdit sets one field in the spec of Widget a.
func newEdit[V string | int64](field string, value V) schedule.Action {
	return schedule.Action{Do: schedule.Edit, Target: newWidgetTarget("a"), Body: map[string]any{"spec": map[string]any{field: value}}}
}

func newDelete(name string, propagation metav1.DeletionPropagation) schedule.Action {
	return schedule.Action{Do: schedule.Delete, Target: newWidgetTarget(name), Propagation: propagation}
}

// newDrift deletes the first child of Widget a.
func newDrift() schedule.Action {
	return schedule.Action{Do: schedule.Drift, Target: newWidgetTarget("a"), Child: &schedule.Child{IncludeUnwatched: true}}
}

// newDisruption applies mode to the first Pod or the next Job of Widget a.
func newDisruption(mode schedule.Disruption) schedule.Action {
	return schedule.Action{Do: schedule.Disrupt, Target: newWidgetTarget("a"), Mode: mode}
}

// newCallFault returns a fault at the first matching request after the action actionID. resource is "Kind"
// or "Kind/subresource".
func newCallFault(kind faults.Kind, mode string, actionID int, verb, resource string) schedule.Fault {
	objectKind, subresource, _ := strings.Cut(resource, "/")
	return schedule.Fault{Kind: kind.Name, Mode: mode, At: schedule.Trigger{Action: actionID, Verb: verb, Kind: objectKind, Subresource: subresource}}
}

// newWatchFault returns a fault that starts before the action actionID, and lasts for actionCount actions.
func newWatchFault(kind faults.Kind, mode string, actionID int, watchedKind string, actionCount int) schedule.Fault {
	return schedule.Fault{Kind: kind.Name, Mode: mode, At: schedule.Trigger{Action: actionID}, Of: watchedKind, For: schedule.NewFaultDuration(actionCount, 0)}
}

func withDuration(fault schedule.Fault, duration time.Duration) schedule.Fault {
	fault.For.Time.Duration = duration
	return fault
}

// setUpStartupCheck exits if it cannot read a Namespace at startup, and relies on the kubelet to restart it.
func setUpStartupCheck(mgr ctrl.Manager) error {
	return errors.Join(widget.New(mgr).SetupWithManager(mgr), mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
		return mgr.GetAPIReader().Get(ctx, client.ObjectKey{Name: metav1.NamespaceDefault}, &corev1.Namespace{})
	})))
}

// setUpLastReconcileTime writes the time of every reconcile to the status, and ignores the resulting event.
func setUpLastReconcileTime(mgr ctrl.Manager) error {
	r := widget.New(mgr)
	isNotStatusUpdate := predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		return e.ObjectOld.GetGeneration() != e.ObjectNew.GetGeneration() || e.ObjectOld.GetUID() != e.ObjectNew.GetUID()
	}}
	return ctrl.NewControllerManagedBy(mgr).For(&v1.Widget{}, builder.WithPredicates(isNotStatusUpdate)).Owns(&corev1.ConfigMap{}).
		Complete(r.ForEachLiveWidget(r.ScaleThen(func(ctx context.Context, w *v1.Widget) error {
			widget.MarkReady(w)
			w.Status.Heartbeat = new(metav1.Now())
			return client.IgnoreNotFound(r.Status().Update(ctx, w))
		})))
}

// setUpTokenRotation derives a token from the current half hour, and requeues for the next one.
func setUpTokenRotation(mgr ctrl.Manager) error {
	const period = 30 * time.Minute
	r := widget.New(mgr)
	return widget.NewBuilder(mgr).Owns(&corev1.Secret{}).Complete(reconcile.Func(func(ctx context.Context, req ctrl.Request) (result ctrl.Result, err error) {
		_, err = r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
			secret, start := &corev1.Secret{ObjectMeta: widget.NewChildMeta(w, "token")}, time.Now().Truncate(period)
			result.RequeueAfter = time.Until(start.Add(period))
			return r.EnsureChild(ctx, w, secret, func() { secret.Data = map[string][]byte{"token": fmt.Append(nil, start.Unix())} })
		})(ctx, req)
		return result, err
	}))
}

// setUpWithoutStatus writes no status, so only the user and its children's events trigger a reconcile.
func setUpWithoutStatus(mgr ctrl.Manager) error {
	r := widget.New(mgr)
	return widget.NewBuilder(mgr).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
		return r.ScaleChildren(ctx, w, w.Spec.Replicas)
	}))
}

// setUpVolumeClaim creates a claim whose storage class, which is immutable, is the color at that time.
func setUpVolumeClaim(mgr ctrl.Manager) error {
	r := widget.New(mgr)
	return widget.NewBuilder(mgr).Owns(&corev1.PersistentVolumeClaim{}).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
		claim := widget.NewVolumeClaim(w, 0)
		claim.Spec.StorageClassName = &w.Spec.Color
		return r.EnsureChild(ctx, w, claim)
	}))
}

// setUpGenerationMirror maintains a Deployment, and calls publish with its generation.
func setUpGenerationMirror(publish func(context.Context, *widget.Reconciler, *v1.Widget, int64) error) func(ctrl.Manager) error {
	return func(mgr ctrl.Manager) error {
		r := widget.New(mgr)
		return widget.NewBuilder(mgr).Owns(&appsv1.Deployment{}).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
			deployment := widget.NewDeployment(w)
			if err := r.EnsureChild(ctx, w, deployment, func() { deployment.Spec.Replicas = &w.Spec.Replicas }); err != nil {
				return err
			}
			return publish(ctx, r, w, deployment.Generation)
		}))
	}
}

func annotateGeneration(ctx context.Context, r *widget.Reconciler, w *v1.Widget, generation int64) error {
	metav1.SetMetaDataAnnotation(&w.ObjectMeta, "server-generation", fmt.Sprint(generation))
	return client.IgnoreNotFound(r.Update(ctx, w))
}

// setUpGrandchild creates a ConfigMap and a Secret that it owns. Both names end in a part of the Widget's UID.
func setUpGrandchild(mgr ctrl.Manager) error {
	r := widget.New(mgr)
	enqueueWidget := handler.EnqueueRequestsFromMapFunc(func(_ context.Context, secret client.Object) []ctrl.Request {
		name, _, _ := strings.CutLast(secret.GetName(), "-")
		return []ctrl.Request{{Namespace: secret.GetNamespace(), Name: name}}
	})
	return widget.NewBuilder(mgr).Watches(&corev1.Secret{}, enqueueWidget).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
		child := widget.NewConfigMap(w, string(w.UID[:8]))
		if err := r.EnsureConfigMap(ctx, w, child); err != nil {
			return err
		}
		secret := &corev1.Secret{Namespace: w.Namespace, Name: child.Name}
		_, err := ctrl.CreateOrUpdate(ctx, r, secret, func() error { return ctrl.SetControllerReference(child, secret, r.Scheme()) })
		return err
	}))
}

// setUpChildPerColor deletes the ConfigMaps of other colors, and then creates the one of the current color.
func setUpChildPerColor(mgr ctrl.Manager) error {
	r := widget.New(mgr)
	return widget.NewBuilder(mgr).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
		current := widget.NewConfigMap(w, w.Spec.Color)
		children, err := r.ListConfigMaps(ctx, w)
		if err != nil {
			return err
		}
		if err := r.DeleteObjects(ctx, slices.DeleteFunc(children, func(child client.Object) bool { return child.GetName() == current.Name })...); err != nil {
			return err
		}
		return r.EnsureConfigMap(ctx, w, current)
	}))
}

// setUpRepeatableJob runs an idempotent Job at least once for each Widget. It deletes the finished Job, and
// then records its completion.
func setUpRepeatableJob(mgr ctrl.Manager) error {
	const initialized = "Initialized"
	r := widget.NewUncached(mgr)
	return widget.NewBuilder(mgr).Owns(&batchv1.Job{}).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
		if w.Status.Phase == initialized {
			return nil
		}
		job := widget.NewJob(w, "initialize")
		if err := r.EnsureChild(ctx, w, job); err != nil || job.Status.Succeeded == 0 {
			return err
		}
		if err := r.Delete(ctx, job, client.PropagationPolicy(metav1.DeletePropagationBackground)); err != nil {
			return err
		}
		return r.UpdateStatus(ctx, w, func() { w.Status.Phase = initialized })
	}))
}

// setUpSharedConfigMap maintains one ConfigMap in each namespace for as long as that has a Widget.
func setUpSharedConfigMap(mgr ctrl.Manager) error {
	r := widget.NewUncached(mgr)
	return widget.NewBuilder(mgr).Watches(&corev1.ConfigMap{}, &handler.EnqueueRequestForObject{}).Complete(reconcile.Func(func(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
		var widgets v1.WidgetList
		if err := r.List(ctx, &widgets, client.InNamespace(req.Namespace)); err != nil {
			return ctrl.Result{}, err
		}
		shared := &corev1.ConfigMap{Namespace: req.Namespace, Name: "shared"}
		if len(widgets.Items) == 0 {
			return ctrl.Result{}, client.IgnoreNotFound(r.Delete(ctx, shared))
		}
		_, err := ctrl.CreateOrUpdate(ctx, r, shared, func() error { return nil })
		return ctrl.Result{}, err
	}))
}

// setUpInUseProtection treats spec.color as a reference to the Widget of that name. A finalizer retains a
// Widget for as long as a live one refers to it.
func setUpInUseProtection(mgr ctrl.Manager) error {
	const finalizer = "corpus.levelcheck.test/in-use"
	r := widget.New(mgr)
	enqueueReferenced := handler.EnqueueRequestsFromMapFunc(func(_ context.Context, referrer client.Object) []ctrl.Request {
		return []ctrl.Request{{Namespace: referrer.GetNamespace(), Name: referrer.(*v1.Widget).Spec.Color}}
	})
	return widget.NewBuilder(mgr).Watches(&v1.Widget{}, enqueueReferenced).Complete(r.ForEachWidget(func(ctx context.Context, w *v1.Widget) error {
		var widgets v1.WidgetList
		if err := r.List(ctx, &widgets, client.InNamespace(w.Namespace)); err != nil {
			return err
		}
		isInUse := slices.ContainsFunc(widgets.Items, func(other v1.Widget) bool { return other.DeletionTimestamp.IsZero() && other.Spec.Color == w.Name })
		isLive := w.DeletionTimestamp.IsZero()
		if isLive && controllerutil.AddFinalizer(w, finalizer) || !isLive && !isInUse && controllerutil.RemoveFinalizer(w, finalizer) {
			return client.IgnoreNotFound(r.Update(ctx, w))
		}
		return nil
	}))
}

// setUpChildNamedByColor gives the ConfigMap that spec.color names to the first Widget that asks for it.
func setUpChildNamedByColor(mgr ctrl.Manager) error {
	r := widget.NewUncached(mgr)
	enqueueAll := handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, child client.Object) (requests []ctrl.Request) {
		var widgets v1.WidgetList
		_ = mgr.GetClient().List(ctx, &widgets, client.InNamespace(child.GetNamespace())) // The cache has synced.
		for _, w := range widgets.Items {
			requests = append(requests, ctrl.Request{Namespace: w.Namespace, Name: w.Name})
		}
		return requests
	})
	return ctrl.NewControllerManagedBy(mgr).For(&v1.Widget{}).Watches(&corev1.ConfigMap{}, enqueueAll).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
		children, listErr := r.ListConfigMaps(ctx, w)
		err := cmp.Or(listErr, r.DeleteObjects(ctx, slices.DeleteFunc(children, func(child client.Object) bool { return child.GetName() == w.Spec.Color })...))
		if err != nil {
			return err
		}
		err = r.EnsureChild(ctx, w, &corev1.ConfigMap{Namespace: w.Namespace, Name: w.Spec.Color})
		if _, isTaken := errors.AsType[*controllerutil.AlreadyOwnedError](err); isTaken {
			return nil
		}
		return err
	}))
}

// setUpLicenseCheck requires a Secret from the user for the color blue, and retries until that exists.
func setUpLicenseCheck(mgr ctrl.Manager) error {
	r := widget.New(mgr)
	return widget.NewBuilder(mgr).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
		if w.Spec.Color == "blue" {
			if err := r.Get(ctx, client.ObjectKey{Namespace: w.Namespace, Name: "license"}, &corev1.Secret{}); err != nil {
				return err
			}
		}
		return r.SyncWidget(ctx, w)
	}))
}

// setUpImmutableColor keeps the first color that it observes, and reports any other in the condition Ready.
func setUpImmutableColor(mgr ctrl.Manager) error {
	r := widget.New(mgr)
	return widget.NewBuilder(mgr).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
		if w.Status.Phase == "" {
			return r.UpdateStatus(ctx, w, func() { w.Status.Phase = w.Spec.Color })
		}
		child := widget.NewConfigMap(w, "config")
		if err := r.EnsureChild(ctx, w, child, func() { child.Data = map[string]string{"color": w.Status.Phase} }); err != nil {
			return err
		}
		if w.Spec.Color == w.Status.Phase {
			return r.UpdateStatus(ctx, w, func() { widget.SetCondition(w, "Ready", metav1.ConditionTrue, "Reconciled") })
		}
		return r.UpdateStatus(ctx, w, func() { widget.SetCondition(w, "Ready", metav1.ConditionFalse, "ColorIsImmutable") })
	}))
}

// setUpDetachedStatusPatch merge-patches status.observedGeneration with a context that a shutdown does not cancel.
func setUpDetachedStatusPatch(mgr ctrl.Manager) error {
	r := widget.New(mgr)
	return widget.NewBuilder(mgr).Complete(r.ForEachLiveWidget(r.ScaleThen(func(_ context.Context, w *v1.Widget) error {
		patch := client.MergeFrom(w.DeepCopy())
		w.Status.ObservedGeneration = w.Generation
		return client.IgnoreNotFound(r.Status().Patch(context.Background(), w, patch))
	})))
}
