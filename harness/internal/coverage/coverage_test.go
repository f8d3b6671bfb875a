package coverage

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/harness/schedule"
	"github.com/levelcheck/levelcheck/internal/jsonvalue"
	"github.com/levelcheck/levelcheck/internal/rapidtest"
	"github.com/levelcheck/levelcheck/models/api"
	"github.com/levelcheck/levelcheck/properties"
)

func parseYAML[T any](text string) (value T) {
	data, err := yaml.YAMLToJSON([]byte(text))
	if err != nil || utiljson.Unmarshal(data, &value) != nil {
		panic("invalid YAML: " + text)
	}
	return value
}

func parseObject(text string) api.Object {
	return &unstructured.Unstructured{Object: parseYAML[map[string]any](text)}
}

var (
	sample = parseObject(`{apiVersion: example.com/v1, kind: Widget, metadata: {namespace: default, name: a, uid: widget},
  spec: {size: 1, class: fast, ports: [{name: http, port: 80}], env: {A: a}}}`)
	sampleKey    = api.KeyOf(sample)
	sampleTarget = schedule.Target{APIVersion: "example.com/v1", Kind: "Widget", Namespace: "default", Name: "a"}
	child        = parseObject(`{apiVersion: apps/v1, kind: Deployment, metadata: {namespace: default, name: a, ownerReferences: [{uid: widget}]}}`)
	widgetCRD    = parseYAML[*apiextensionsv1.CustomResourceDefinition](`{metadata: {name: widgets.example.com}, spec: {group: example.com, names: {kind: Widget, plural: widgets},
  versions: [{name: v1, storage: true, schema: {openAPIV3Schema: {properties: {spec: {properties: {
    size: {}, class: {}, color: {}, paused: {}, env: {additionalProperties: {}}, tls: {properties: {ca: {}, key: {}}},
    ports: {items: {properties: {name: {}, port: {}, protocol: {}}}}}}}}}}]}}`)
)

// historyBuilder builds a run that starts with the create of sample.
type historyBuilder struct{ history.History }

func newHistoryBuilder() *historyBuilder {
	b := &historyBuilder{History: history.History{End: history.State{}}}
	b.applyAction(schedule.Action{Do: schedule.Create, Body: sample.Object}, sample)
	return b
}

// addStep adds a step that stores after at key.
func (b *historyBuilder) addStep(role history.Role, call *history.Call, key api.Key, after api.Object) {
	change := api.Change{Key: key, Before: b.End[key], After: after}
	b.Steps = append(b.Steps, history.Step{Actor: history.Actor{Role: role}, Call: call, Changes: []api.Change{change}})
	b.End.Apply(change)
}

func (b *historyBuilder) applyAction(action schedule.Action, after api.Object) {
	action.Target = sampleTarget
	b.AppliedActions = append(b.AppliedActions, history.AppliedAction{Action: action, WasQuiescent: true, Step: len(b.Steps)})
	b.addStep(history.User, &history.Call{}, sampleKey, after)
}

func (b *historyBuilder) applyEdit(patch string) {
	b.applyAction(schedule.Action{Do: schedule.Edit, Body: parseObject(patch).Object}, sample)
}

func (b *historyBuilder) addReconciles(controller string, errors ...string) {
	for _, err := range errors {
		b.Reconciles = append(b.Reconciles, &history.Reconcile{Controller: controller, Subject: sampleKey, StartStep: len(b.Steps), Err: err})
	}
}

func (b *historyBuilder) createChild(reconcile *history.Reconcile) {
	key := api.KeyOf(child)
	b.addStep(history.Operator, &history.Call{Verb: "apply", Key: key, Resource: "deployments", Reconcile: reconcile}, key, child)
}

func (b *historyBuilder) setConditions(role history.Role, object api.Object, conditions string) {
	object = &unstructured.Unstructured{Object: jsonvalue.Merge(object.Object, parseObject("status: {conditions: "+conditions+"}").Object)}
	key := api.KeyOf(object)
	b.addStep(role, &history.Call{Verb: "update", Key: key, Resource: "widgets", Subresource: "status", Reconcile: &history.Reconcile{}}, key, object)
}

func (b *historyBuilder) sumRecord(samples []api.Object, firedFaults ...schedule.Fault) *Totals {
	totals := &Totals{}
	totals.Add(Collect(&b.History, firedFaults, samples))
	return totals
}

func TestOutcomes(t *testing.T) {
	for name, testCase := range map[string]struct {
		build             func(*historyBuilder)
		hasCustomWorkload bool
		faults            []schedule.Fault
		expectedSuccess   bool
		expectedError     string
	}{
		"no reconcile":            {build: func(*historyBuilder) {}},
		"success":                 {build: func(b *historyBuilder) { b.addReconciles("a", "") }, expectedSuccess: true},
		"errors after a success":  {build: func(b *historyBuilder) { b.addReconciles("a", "", "first", "last") }, expectedError: "last"},
		"success between errors":  {build: func(b *historyBuilder) { b.addReconciles("a", "first", "", "last") }, expectedSuccess: true},
		"one of two controllers":  {build: func(b *historyBuilder) { b.addReconciles("a", ""); b.addReconciles("b", "failed") }, expectedSuccess: true},
		"faulted run":             {build: func(b *historyBuilder) { b.addReconciles("a", "injected") }, faults: []schedule.Fault{{}}},
		"unobservable reconcile":  {build: func(b *historyBuilder) { b.createChild(nil) }, expectedSuccess: true},
		"write without context":   {build: func(b *historyBuilder) { b.addReconciles("a", "failed"); b.createChild(nil) }, expectedError: "failed"},
		"blocked":                 {build: func(b *historyBuilder) { b.addReconciles("a", ""); b.Quiescence.Blocked = b.Reconciles }, expectedError: "the reconcile never returns"},
		"panic after a reconcile": {build: func(b *historyBuilder) { b.addReconciles("a", ""); b.Crashes = []history.Crash{{Message: "panic"}} }, expectedSuccess: true},
		"panic in a reconcile": {expectedError: "panic", build: func(b *historyBuilder) {
			b.addReconciles("a", "", "")
			b.Reconciles[1].StartTime, b.Crashes = time.Second, []history.Crash{{Message: "panic"}}
		}},
		"success after an edit": {build: failUntilEdit, expectedError: "failed"},
		"edit in a custom workload": {
			build: failUntilEdit, hasCustomWorkload: true, expectedSuccess: true, expectedError: "failed",
		},
		"success after the delete": {hasCustomWorkload: true, expectedError: "failed", build: func(b *historyBuilder) {
			b.addReconciles("a", "failed")
			b.applyAction(schedule.Action{Do: schedule.Delete}, nil)
			b.addReconciles("a", "")
		}},
	} {
		t.Run(name, func(t *testing.T) {
			b, samples := newHistoryBuilder(), []api.Object{sample}
			if testCase.build(b); testCase.hasCustomWorkload {
				samples = nil
			}
			totals := b.sumRecord(samples, testCase.faults...)
			assert.Equal(t, testCase.expectedSuccess, totals.HasSuccessfulReconcile())
			if testCase.expectedError != "" {
				testCase.expectedError = "Widget default/a: " + testCase.expectedError
			}
			assert.Equal(t, testCase.expectedError, totals.GetReconcileError())
		})
	}
}

func failUntilEdit(b *historyBuilder) {
	b.addReconciles("a", "failed")
	b.applyEdit("spec: {paused: true}")
	b.addReconciles("a", "")
}

func TestFieldStates(t *testing.T) {
	b := newHistoryBuilder()
	b.applyEdit("spec: {ports: [{name: https, port: 80}], env: {A: null}}")
	scope := Scope{
		CRDs: []*apiextensionsv1.CustomResourceDefinition{widgetCRD}, Samples: []api.Object{sample}, UnsweptFields: []string{"Widget.spec.color", "Widget.spec.env.A"},
		EditableFields: []string{"Widget.spec.color", "Widget.spec.env.A", "Widget.spec.ports.name", "Widget.spec.ports.port", "Widget.spec.size"},
	}
	actual := BuildReport(scope, b.sumRecord(scope.Samples))
	assert.Equal(t, []Field{
		{"Widget.spec.class", Constant}, {"Widget.spec.color", Unswept}, {"Widget.spec.paused", Unset}, {"Widget.spec.size", Unedited}, {"Widget.spec.tls", Unset},
		{"Widget.spec.env.A", Edited}, {"Widget.spec.ports.name", Edited}, {"Widget.spec.ports.port", Unedited}, {"Widget.spec.ports.protocol", Unset},
	}, actual.Fields)
	assert.Contains(t, actual.Suggestions, "set spec.tls in a sample of kind Widget")

	custom := BuildReport(Scope{CRDs: scope.CRDs}, b.sumRecord(nil))
	assert.Equal(t, []string{"Widget.spec.env", "Widget.spec.ports.name"}, custom.ListFieldPaths(Edited))
	assert.Len(t, custom.ListFieldPaths(Unedited), 7)
	assert.Empty(t, custom.Suggestions)
}

func TestChildrenConditionsAndSites(t *testing.T) {
	b := newHistoryBuilder()
	b.createChild(&history.Reconcile{})
	b.setConditions(history.BuiltIn, child, `[{type: Available, status: "False"}]`)
	b.setConditions(history.ThirdParty, sample, `[{type: Foreign, status: "True"}]`)
	b.setConditions(history.Operator, sample, `[{type: Foreign, status: "True"}, {type: Ready, status: Unknown}]`)
	b.setConditions(history.Operator, sample, `[{type: Ready, status: "False"}]`)
	b.applyEdit("spec: {size: 0}")
	b.setConditions(history.Operator, sample, `[{type: Ready, status: "True"}]`)
	b.applyAction(schedule.Action{Do: schedule.Drift, Child: &schedule.Child{Kind: "Deployment", Field: "/spec/replicas"}}, sample)
	actual := BuildReport(Scope{}, b.sumRecord([]api.Object{sample},
		schedule.Fault{Kind: "restart", At: schedule.Trigger{Verb: "apply", Kind: "Deployment"}}, schedule.Fault{Kind: "latency"}))

	assert.Equal(t, []Child{{Kind: "Deployment", CreateCount: 1, EditCount: 1}}, actual.Children)
	assert.Equal(t, []Condition{{"Widget Ready", map[string]int{"True": 1, "False": 1, "Unknown": 1}}}, actual.Conditions)
	assert.Equal(t, []string{"Deployment (Available=False)", "Widget a (Ready=False, Ready=Unknown)"}, actual.UnreadyObjects)
	assert.Equal(t, []Site{{"apply Deployment", map[string]int{"restart": 1}}, {"update Widget/status", nil}}, actual.Sites)
}

func TestUnusedGrantsAndUnsampledKinds(t *testing.T) {
	b := newHistoryBuilder()
	b.createChild(nil)
	b.BackgroundCalls = []history.Step{{Actor: history.Actor{Role: history.Operator}, Call: &history.Call{Verb: "watch", Key: api.Key{Group: "example.com"}, Resource: "gadgets"}}}
	crds := parseYAML[[]*apiextensionsv1.CustomResourceDefinition](`[
  {spec: {group: example.com, names: {kind: Unwatched}}}, {spec: {group: example.com, names: {kind: Gadget, plural: gadgets}}}, {spec: {names: {kind: Fixture}}}]`)
	permissions := &properties.Permissions{
		ClusterRules: parseYAML[[]rbacv1.PolicyRule](`[
  {apiGroups: [apps], resources: [deployments], verbs: [create, patch, delete, bind]},
  {apiGroups: [example.com], resources: [gadgets], verbs: [list, watch]}, {apiGroups: ["*"], resources: [gadgets], verbs: ["*"]},
  {apiGroups: [example.com], resources: [widgets, widgets/finalizers], verbs: [create]},
  {apiGroups: [""], resources: [services], verbs: [create]}, {nonResourceURLs: [/metrics], verbs: [get]}]`),
		NamespaceRules: map[string][]rbacv1.PolicyRule{"": parseYAML[[]rbacv1.PolicyRule](`[{apiGroups: [""], resources: [configmaps, events], verbs: [create]}]`)},
	}
	scope := Scope{CRDs: append(crds, widgetCRD), Fixtures: []api.Object{parseObject("kind: Fixture")}, Permissions: map[string]*properties.Permissions{"": permissions}}
	actual := BuildReport(scope, b.sumRecord(nil))

	create := []string{"create"}
	assert.Equal(t, []Grant{{"configmaps", create}, {"deployments.apps", []string{"delete"}}, {"events", create}, {"services", create}, {"widgets.example.com", create}}, actual.UnusedGrants)
	assert.Equal(t, []string{"Gadget", "Unwatched"}, actual.UnsampledKinds)
	assert.Equal(t, []string{"add a sample of kind Gadget", "RBAC grants create on services, and no sample led to one"}, actual.Suggestions)
}

func TestReportDoesNotDependOnOrderOrEncoding(t *testing.T) {
	texts := rapid.SampledFrom([]string{"", "a", "b"})
	facts := rapid.Custom(func(t *rapid.T) Fact {
		return Fact{Type: factType(rapid.IntRange(0, int(siteFaulted)).Draw(t, "type")), Kind: texts.Draw(t, "kind"), Name: texts.Draw(t, "name"), Value: texts.Draw(t, "value")}
	})
	records := rapid.Custom(func(t *rapid.T) Record {
		return Record{Facts: rapid.SliceOfDistinct(facts, rapid.ID).Draw(t, "facts"), Error: texts.Draw(t, "error")}
	})
	rapidtest.Check(t, func(t *rapid.T) {
		original := rapid.SliceOf(records).Draw(t, "records")
		var expected, actual Totals
		for i, record := range rapid.Permutation(original).Draw(t, "order") {
			expected.Add(original[i])
			var decoded Record
			require.NoError(t, utiljson.Unmarshal(jsonvalue.Marshal(record), &decoded))
			slices.Reverse(decoded.Facts)
			actual.Add(decoded)
		}
		assert.Equal(t, expected, actual)
		assert.Equal(t, BuildReport(Scope{}, &expected), BuildReport(Scope{}, &actual))
		assert.Equal(t, slices.ContainsFunc(original, func(r Record) bool { return r.Error != "" }), actual.GetReconcileError() != "")
	})
}
