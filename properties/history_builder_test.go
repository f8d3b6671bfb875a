package properties_test

import (
	"fmt"
	"maps"
	"net/http"
	"reflect"
	"strconv"
	"strings"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/harness/schedule"
	"github.com/levelcheck/levelcheck/models/api"
	"github.com/levelcheck/levelcheck/models/outside"
)

// widgetA is the user's object in most tests.
const widgetA = "Widget a"

// historyBuilder builds a history step by step. Objects are named like "Widget a", and are written as YAML
// merge patches without the outer braces.
type historyBuilder struct {
	history.History
	state           history.State
	phase           history.Phase
	now             time.Duration
	resourceVersion int
}

// actor appends the steps of one user, built-in controller or reconcile.
type actor struct {
	builder *historyBuilder
	history.Actor
	reconcile *history.Reconcile
}

// script appends steps to a history.
type script = func(*historyBuilder)

func buildHistory(scripts ...script) *history.History {
	b := &historyBuilder{state: history.State{}}
	concat(scripts...)(b)
	b.startPhase(history.Restart)
	return &b.History
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func parseKey(name string) api.Key {
	kind, name, _ := strings.Cut(name, " ")
	groups := map[string]string{"Widget": "corpus.levelcheck.test", "Bucket": outside.Group, "Role": rbacv1.GroupName, "Job": "batch", "CronJob": "batch"}
	return api.Key{Group: groups[kind], Kind: kind, Namespace: "default", Name: name}
}

func encodeBody(body string) []byte { return must(yaml.YAMLToJSON([]byte("{" + body + "}"))) }

func parseBody(body string) (fields map[string]any) {
	must(0, utiljson.Unmarshal(encodeBody(body), &fields))
	return fields
}

// startAction records an action that follows quiescence. The returned actor must append its step.
func (b *historyBuilder) startAction(verb schedule.Verb, target, body string) actor {
	key := parseKey(target)
	action := schedule.Action{
		ID: len(b.AppliedActions) + 1, Do: verb, Body: parseBody(body),
		Target: schedule.Target{APIVersion: key.Group + "/v1", Kind: key.Kind, Namespace: key.Namespace, Name: key.Name},
	}
	b.AppliedActions = append(b.AppliedActions, history.AppliedAction{Action: action, WasQuiescent: true, Step: len(b.Steps)})
	return b.newActor(history.User)
}

func (b *historyBuilder) getLastAction() *history.AppliedAction {
	return &b.AppliedActions[len(b.AppliedActions)-1]
}

func (b *historyBuilder) newActor(role history.Role) actor {
	return actor{builder: b, Actor: history.Actor{Role: role}}
}

// startReconcile starts a reconcile that reads the current version of widgetA.
func (b *historyBuilder) startReconcile() actor { return b.startReconcileOf("widget", widgetA) }

func (b *historyBuilder) startReconcileOf(controller, subject string) actor {
	a := b.newActor(history.Operator)
	a.reconcile = &history.Reconcile{Controller: controller, Subject: parseKey(subject), StartStep: len(b.Steps), Phase: b.phase, StartTime: b.now, EndTime: b.now}
	b.Reconciles = append(b.Reconciles, a.reconcile)
	return a.read(subject)
}

// startPhase records the end state, unless an earlier call has, and starts a probe.
func (b *historyBuilder) startPhase(phase history.Phase) {
	if b.End == nil {
		b.End = maps.Clone(b.state)
	}
	b.phase = phase
}

func (a actor) read(name string) actor {
	if object := a.builder.state[parseKey(name)]; object != nil {
		a.reconcile.Reads = append(a.reconcile.Reads, history.Read{UID: object.GetUID(), ResourceVersion: object.GetResourceVersion()})
	}
	return a
}

// send records a successful request, and returns it so that a test can modify it.
func (a actor) send(verb, name string, changes ...api.Change) *history.Call {
	b, key := a.builder, parseKey(name)
	call := &history.Call{Verb: verb, Key: key, Resource: strings.ToLower(key.Kind) + "s", Code: http.StatusOK, Stored: b.state[key], Reconcile: a.reconcile}
	if a.reconcile != nil {
		call.ReadCount = len(a.reconcile.Reads)
	}
	b.Steps = append(b.Steps, history.Step{
		Time: b.now, Actor: a.Actor, Call: call, Changes: changes, Action: len(b.AppliedActions), Phase: b.phase, Periodic: b.Quiescence.Periodic && b.phase == history.Chaos,
	})
	for _, change := range changes {
		b.state.Apply(change)
	}
	return call
}

// put creates or patches an object. In a name, "*" separates generateName from the random suffix.
func (a actor) put(name, body string) {
	b, key, verb := a.builder, parseKey(name), "patch"
	before := b.state[key]
	base := before
	if b.resourceVersion++; before == nil {
		base, verb = &unstructured.Unstructured{}, "create"
		base.SetKind(key.Kind)
		base.SetName(key.Name)
		base.SetUID(types.UID(fmt.Sprintf("uid-%p-%d", b, b.resourceVersion)))
		if prefix, _, isGenerated := strings.Cut(key.Name, "*"); isGenerated {
			base.SetGenerateName(prefix)
		}
	}
	after := &unstructured.Unstructured{}
	must(0, utiljson.Unmarshal(must(jsonpatch.MergePatch(must(utiljson.Marshal(base.Object)), encodeBody(body))), &after.Object))
	var changes []api.Change
	if before == nil || !reflect.DeepEqual(before, after) {
		if !reflect.DeepEqual(base.Object["spec"], after.Object["spec"]) {
			after.SetGeneration(after.GetGeneration() + 1)
		}
		after.SetResourceVersion(strconv.Itoa(b.resourceVersion))
		changes = []api.Change{{Key: key, Before: before, After: after}}
	}
	call := a.send(verb, name, changes...)
	if call.Body = encodeBody(body); strings.HasPrefix(body, "status:") {
		call.Subresource = "status"
	}
}

// putChild is put for an object whose controller is the reconcile's subject.
func (a actor) putChild(name string, fields ...string) {
	owner := fmt.Sprintf("metadata: {ownerReferences: [{name: %s, uid: %s, controller: true}]}", a.reconcile.Subject.Name, a.reconcile.Reads[0].UID)
	a.put(name, strings.Join(append(fields, owner), ", "))
}

func (a actor) remove(name string) {
	a.send("delete", name, api.Change{Key: parseKey(name), Before: a.builder.state[parseKey(name)]})
}

// concat joins scripts, and skips those that are nil.
func concat(scripts ...script) script {
	return func(b *historyBuilder) {
		for _, apply := range scripts {
			if apply != nil {
				apply(b)
			}
		}
	}
}

// repeat joins the scripts that newScript returns for the indexes below count.
func repeat(count int, newScript func(index int) script) script {
	return func(b *historyBuilder) {
		for i := range count {
			newScript(i)(b)
		}
	}
}

// The following scripts are user actions.

func createObject(name, body string) script {
	return func(b *historyBuilder) { b.startAction(schedule.Create, name, body).put(name, body) }
}

func editWidget(body string) script {
	return func(b *historyBuilder) { b.startAction(schedule.Edit, widgetA, body).put(widgetA, body) }
}

func createWidget(b *historyBuilder) { createObject(widgetA, "spec: {color: red}")(b) }
func editToBlue(b *historyBuilder)   { editWidget("spec: {color: blue}")(b) }
func deleteWidget(b *historyBuilder) { b.startAction(schedule.Delete, widgetA, "").remove(widgetA) }

func terminateWidget(b *historyBuilder) {
	b.startAction(schedule.Delete, widgetA, "").put(widgetA, `metadata: {deletionTimestamp: "2000-01-01T00:00:00Z"}`)
}

// orphanChild deletes widgetA with the Orphan policy.
func orphanChild(name string) script {
	return func(b *historyBuilder) {
		deleteWidget(b)
		b.getLastAction().Action.Propagation = metav1.DeletePropagationOrphan
		b.newActor(history.BuiltIn).put(name, "metadata: {ownerReferences: null}")
	}
}

func deleteByDrift(name string) script {
	return func(b *historyBuilder) { b.startAction(schedule.Drift, widgetA, "").remove(name) }
}

func editByDrift(name, body string) script {
	return func(b *historyBuilder) { b.startAction(schedule.Drift, widgetA, body).put(name, body) }
}

// markConcurrent records that the last action did not follow quiescence.
func markConcurrent(b *historyBuilder) { b.getLastAction().WasQuiescent = false }

// The following scripts are each one reconcile of widgetA.

func putObject(name, body string) script {
	return func(b *historyBuilder) { b.startReconcile().put(name, body) }
}

func putStatus(fields string) script { return putObject(widgetA, "status: {"+fields+"}") }

func putChild(name string, fields ...string) script {
	return func(b *historyBuilder) { b.startReconcile().putChild(name, fields...) }
}

// putColor writes color to the child "ConfigMap a-config".
func putColor(color string) script { return putChild(configMap, "data: {color: "+color+"}") }

func removeObject(name string) script {
	return func(b *historyBuilder) { b.startReconcile().remove(name) }
}

// The following scripts are neither user actions nor reconciles.

func putAs(role history.Role, name, body string) script {
	return func(b *historyBuilder) { b.newActor(role).put(name, body) }
}

func injectFault(b *historyBuilder) {
	b.Steps = append(b.Steps, history.Step{Actor: history.Actor{Role: history.Fault}, Action: len(b.AppliedActions)})
}

func advanceClock(duration time.Duration) script {
	return func(b *historyBuilder) { b.now += duration }
}
func startRepeatProbe(b *historyBuilder)  { b.startPhase(history.Repeat) }
func startRestartProbe(b *historyBuilder) { b.startPhase(history.Restart) }

// repeatPeriodically is repeat with period between the scripts. It marks their steps as periodic.
func repeatPeriodically(period time.Duration, newScript func(index int) script) script {
	return func(b *historyBuilder) {
		b.Quiescence.Periodic, b.Quiescence.PeriodicStart = true, len(b.Steps)
		repeat(9, func(i int) script { return concat(advanceClock(period), newScript(i)) })(b)
	}
}

// loseEvents records the steps of scripts as a watch gap of kind, which a new watch ends.
func loseEvents(kind string, scripts ...script) script {
	return func(b *historyBuilder) {
		firstStep := len(b.Steps)
		concat(scripts...)(b)
		b.WatchGaps = append(b.WatchGaps, history.WatchGap{Kind: kind, FirstStep: firstStep, EndStep: len(b.Steps)})
		b.newActor(history.Operator).send("watch", kind)
	}
}

const (
	configMap = "ConfigMap a-config"
	ready     = `{type: Ready, status: "True"}`
	notReady  = `{type: Ready, status: "False"}`
	inspected = `{type: Inspected, status: "True"}`
)

func formatConditions(items ...string) string {
	return "status: {conditions: [" + strings.Join(items, ", ") + "]}"
}

func putConditions(items ...string) script { return putObject(widgetA, formatConditions(items...)) }

// putWarningEvent records a Warning Event about widgetA.
func putWarningEvent(b *historyBuilder) {
	putObject("Event warning", fmt.Sprintf("type: Warning, regarding: {uid: %s}", b.state[parseKey(widgetA)].GetUID()))(b)
}
