package workload_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/levelcheck/levelcheck/harness/schedule"
	"github.com/levelcheck/levelcheck/harness/workload"
	"github.com/levelcheck/levelcheck/internal/jsonvalue"
	"github.com/levelcheck/levelcheck/models/api"
)

// gateScheduleCount is the default of harness.Config's Runs.
const gateScheduleCount = 300

func loadDatabases(t testing.TB) fixture {
	return loadFixture(t, "testdata/database.yaml", "testdata/database.yaml")
}

func (f fixture) buildSweep(scheduleCount int, seed uint64, o workload.Options) workload.Sweep {
	return workload.Derive(f.samples, nil, &workload.Inventory{}, o).BuildSweep(scheduleCount, seed)
}

// listEditedPaths runs every sequence, and returns the scalar fields that an accepted edit changed.
func (f fixture) listEditedPaths(t *testing.T, sweep workload.Sweep) sets.Set[string] {
	paths := sets.New[string]()
	for _, sequence := range sweep.Sequences {
		for _, edit := range f.executeActions(t, sequence.Actions) {
			before, after := listScalars("spec", edit.Before.Object["spec"]), listScalars("spec", edit.After.Object["spec"])
			for scalar := range before.SymmetricDifference(after) {
				paths.Insert(scalar.path)
			}
		}
	}
	return paths
}

type scalarField struct {
	path  string
	value any
}

func listScalars(path string, value any) sets.Set[scalarField] {
	scalars := sets.New[scalarField]()
	switch value := value.(type) {
	case map[string]any:
		for name, child := range value {
			scalars = scalars.Union(listScalars(path+"."+name, child))
		}
	case []any:
		for _, item := range value {
			scalars = scalars.Union(listScalars(path, item))
		}
	default:
		scalars.Insert(scalarField{path, value})
	}
	return scalars
}

func listSchemaLeaves(path string, schema *apiextensionsv1.JSONSchemaProps) (paths []string) {
	if schema.Items != nil {
		return listSchemaLeaves(path, schema.Items.Schema)
	}
	for name, child := range schema.Properties {
		paths = append(paths, listSchemaLeaves(path+"."+name, &child)...)
	}
	if len(paths) == 0 {
		return []string{path}
	}
	return paths
}

func TestSweepEditsEveryField(t *testing.T) {
	f := loadDatabases(t)
	sweep := f.buildSweep(gateScheduleCount, 1, workload.Options{})
	edited := sets.List(f.listEditedPaths(t, sweep))
	for _, path := range listSchemaLeaves("spec", new(f.samples[0].Schema.Properties["spec"])) {
		assert.True(t, slices.ContainsFunc(edited, func(other string) bool { return strings.HasPrefix(other+".", path+".") }), "no edit of %s", path)
	}
	assert.Empty(t, sweep.UnsweptFields)
	assert.Subset(t, sweep.EditableFields, []string{"Database.spec.users.isAdmin", "Database.metadata.labels.example.com/note"})
}

func TestServerAcceptsEverySequenceOfTheSweep(t *testing.T) {
	for _, f := range []fixture{loadFleets(t), loadWidgets(t), loadBuiltIns(t)} {
		assert.NotEmpty(t, f.listEditedPaths(t, f.buildSweep(gateScheduleCount, 1, workload.Options{})))
	}
}

func TestSweepSpendsASmallBudgetOnTheFieldsThatSamplesSet(t *testing.T) {
	f := loadDatabases(t)
	sweep, otherSweep := f.buildSweep(40, 1, workload.Options{}), f.buildSweep(40, 2, workload.Options{})
	assert.Subset(t, sets.List(f.listEditedPaths(t, sweep)), []string{"spec.version", "spec.replicas", "spec.service.port", "spec.users.name"})
	assert.NotEmpty(t, sweep.UnsweptFields)
	assert.NotEqual(t, sweep.UnsweptFields, otherSweep.UnsweptFields, "another seed selects other fields")
	assert.Equal(t, sweep, f.buildSweep(40, 1, workload.Options{}))
}

func TestSweepHonorsKeepAndValid(t *testing.T) {
	f := loadDatabases(t)
	isValid := func(_, updated *unstructured.Unstructured) bool {
		return jsonvalue.Lookup(updated.Object, "spec", "paused") != true && len(updated.GetName()) < 20
	}
	sweep := f.buildSweep(gateScheduleCount, 1, workload.Options{Keep: []string{"spec.service"}, Valid: isValid})
	for _, action := range listActions(sweep) {
		assert.Less(t, len(action.Target.Name), 20)
		assert.NotEqual(t, true, jsonvalue.Lookup(action.Body, "spec", "paused"))
		if service := jsonvalue.Lookup(action.Body, "spec", "service"); action.Do == schedule.Create || service != nil {
			assert.Equal(t, map[string]any{"port": int64(5432)}, service)
		}
	}
}

func listActions(sweep workload.Sweep) (actions []schedule.Action) {
	for _, sequence := range sweep.Sequences {
		actions = append(actions, sequence.Actions...)
	}
	return actions
}

func TestSweepMarksTheSequencesThatSetADuration(t *testing.T) {
	markedCount := 0
	for _, sequence := range loadDatabases(t).buildSweep(gateScheduleCount, 1, workload.Options{}).Sequences {
		last := sequence.Actions[len(sequence.Actions)-1]
		assert.Equal(t, jsonvalue.Lookup(last.Body, "spec", "backup", "retention", "maxAge") != nil, sequence.SetsDuration, "%v", last.Body)
		if sequence.SetsDuration {
			markedCount++
		}
	}
	assert.Positive(t, markedCount)
}

func formatSequences(sweep workload.Sweep) (sequences []string) {
	for _, sequence := range sweep.Sequences {
		var parts []string
		for _, action := range sequence.Actions {
			part := fmt.Sprintf("%s %s/%s", action.Do, action.Target.Namespace, action.Target.Name)
			if action.Child != nil {
				part += " " + action.Child.Kind + action.Child.Field
			}
			if finalizers := jsonvalue.Lookup(action.Body, "metadata", "finalizers"); finalizers != nil {
				part += fmt.Sprint(" ", finalizers)
			}
			parts = append(parts, part)
		}
		sequences = append(sequences, strings.Join(parts, ", "))
	}
	return sequences
}

func deriveDatabaseWorkloads(t *testing.T) *workload.Derived {
	f := loadDatabases(t)
	secret := &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "v1", "kind": "Secret", "metadata": map[string]any{"namespace": "default", "name": "token"}, "stringData": map[string]any{"key": "value"},
	}}
	inventory := &workload.Inventory{Samples: []workload.SampleInventory{{
		Key: api.KeyOf(f.samples[0].Object), Children: []workload.ChildInventory{{Kind: "Service", Fields: []string{"/spec/ports/0/port"}}},
		WorkloadKinds: []string{"StatefulSet"}, Finalizers: []any{"example.com/cleanup"}, ReadFixtures: []api.Key{api.KeyOf(secret)}, IsClusterWide: true,
	}}}
	return workload.Derive(f.samples, []workload.Sample{{Object: secret}}, inventory, workload.Options{})
}

func TestSweepCoversNamesChildrenDependenciesAndLifecycle(t *testing.T) {
	sweep := deriveDatabaseWorkloads(t).BuildSweep(gateScheduleCount, 1)
	assert.Subset(t, formatSequences(sweep), []string{
		"create default/orders-" + strings.Repeat("a", 100-len("orders-")),
		"create default/orders, create default/orders-2, delete default/orders-2",
		"create other/token, create default/orders, create other/orders, delete other/orders",
		"create default/orders, drift default/orders Service",
		"create default/orders, drift default/orders Service/spec/ports/0/port",
		"create default/orders, disrupt default/orders StatefulSet",
		"create default/orders, edit default/token",
		"create default/orders, delete default/token",
		"delete default/token, create default/orders, create default/token",
		"create default/orders, add-finalizer default/orders, delete default/orders",
		"create default/orders [example.com/cleanup], delete default/orders",
	})
	assert.Contains(t, listActions(sweep), schedule.Action{
		Do: schedule.Create, Target: sweep.Sequences[0].Actions[0].Target, Body: map[string]any{"spec": map[string]any{"version": "16.2.0"}},
	}, "an object with only the required fields")
}

func TestRandomWorkloadsDrawTheActionsOfTheSweep(t *testing.T) {
	derived := deriveDatabaseWorkloads(t)
	var sequences []workload.Sequence
	for seed := range 500 {
		sequences = append(sequences, workload.Sequence{Actions: derived.Random.Example(seed)})
	}
	text := strings.Join(formatSequences(workload.Sweep{Sequences: sequences}), "\n")
	for _, expected := range []string{
		"create default/orders-aaa", "create other/orders", "drift default/orders Service/spec/ports/0/port", "disrupt default/orders StatefulSet",
		"edit default/token", "delete default/token", "create default/token", "[example.com/cleanup]",
	} {
		assert.Positive(t, strings.Count(text, expected), "no action %q", expected)
	}
}
