package workload_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/kubernetes/scheme"
	"pgregory.net/rapid"

	"github.com/levelcheck/levelcheck/harness/schedule"
	"github.com/levelcheck/levelcheck/harness/workload"
	"github.com/levelcheck/levelcheck/internal/rapidtest"
)

func loadBuiltIns(t testing.TB) fixture {
	return loadFixture(t, "testdata/fleet.yaml", "testdata/builtin.yaml")
}

// collectEditedValues returns the values that the edits of 300 workloads assign to each spec field.
func (f fixture) collectEditedValues(t *testing.T, o workload.Options) map[string][]any {
	generator, values := workload.FromSamples(f.samples, o), map[string][]any{}
	for seed := range 300 {
		for _, edit := range f.executeActions(t, generator.Example(seed)) {
			for path, value := range diffSpec(edit) {
				values[path] = append(values[path], value)
			}
		}
	}
	return values
}

func TestServerAcceptsEveryAction(t *testing.T) {
	for name, f := range map[string]fixture{"widgets": loadWidgets(t), "fleets": loadFleets(t), "built-in": loadBuiltIns(t)} {
		generator := rapid.OneOf(workload.FromSamples(f.samples, workload.Options{}), workload.Lifecycle(f.samples, workload.Options{}))
		t.Run(name, func(t *testing.T) {
			rapidtest.Check(t, func(t *rapid.T) {
				for range 5 {
					f.executeActions(t, generator.Draw(t, "actions"))
				}
			})
		})
	}
}

func TestEditsUsePlausibleValues(t *testing.T) {
	values := loadFleets(t).collectEditedValues(t, workload.Options{})
	assert.Subset(t, values["spec.groups.replicas"], []any{int64(0), int64(1), int64(5)})
	assert.Subset(t, values["spec.tier"], []any{"bronze", "silver", "gold"})
	assert.Subset(t, values["spec.paused"], []any{true, false})
	assert.Contains(t, values["spec.tags"], []any{"a"})
	assert.Contains(t, values["spec.groups"], []any{map[string]any{"name": "db", "replicas": int64(1)}})
	for path, all := range values {
		if path != "spec.groups.replicas" {
			assert.Less(t, len(all), len(values["spec.groups.replicas"]), "%s is edited more than the count", path)
		}
	}
	for _, n := range values["spec.groups.replicas"] {
		if n != nil {
			assert.LessOrEqual(t, n, int64(8))
		}
	}
	for _, image := range values["spec.image"] {
		assert.Regexp(t, `^example.com/app:1\.\d$`, image)
	}
	assert.Subset(t, []any{"credentials", "credentials2", "example", nil}, values["spec.secretName"])
	assert.Less(t, len(values["spec.configRef.name"]), len(values["spec.image"]), "a reference is edited rarely")
	assert.Empty(t, values["spec.zone"], "it is immutable")
}

func TestBuiltInKindsAreScaledAndRolledOut(t *testing.T) {
	values := loadBuiltIns(t).collectEditedValues(t, workload.Options{})
	assert.Contains(t, values["spec.replicas"], int64(3))
	assert.Contains(t, values["spec.template.spec.containers.image"], "example.com:5000/web:2")
}

func TestScaffoldedSampleIsStillEdited(t *testing.T) {
	f := loadFleets(t)
	f.samples = f.samples[:1]
	f.samples[0].Object.Object["spec"] = map[string]any{}
	spec := f.samples[0].Schema.Properties["spec"]
	spec.Required = nil
	f.samples[0].Schema.Properties["spec"] = spec
	generator, names := workload.FromSamples(f.samples, workload.Options{}), map[string]bool{}
	for seed := range 200 {
		for _, action := range generator.Example(seed) {
			if patch, ok := action.Body["spec"].(map[string]any); ok && action.Do == schedule.Edit {
				for name := range patch {
					names[name] = true
				}
			}
		}
	}
	assert.Subset(t, slices.Collect(maps.Keys(names)), []string{"max", "paused", "tier", "tags", "groups"})
}

func TestKeepAndValidRestrictEdits(t *testing.T) {
	values := loadFleets(t).collectEditedValues(t, workload.Options{Keep: []string{"spec.groups"}, Valid: func(_, updated *unstructured.Unstructured) bool {
		tier, _, _ := unstructured.NestedString(updated.Object, "spec", "tier")
		return tier != "gold"
	}})
	assert.Empty(t, values["spec.groups"])
	assert.Empty(t, values["spec.groups.replicas"])
	assert.Contains(t, values["spec.tier"], "silver")
	assert.NotContains(t, values["spec.tier"], "gold")
}

// listActionTypes returns the types of action that occur in 300 workloads.
func listActionTypes(generator workload.Generator) []string {
	seen := map[string]bool{}
	for seed := range 300 {
		created := map[schedule.Target]bool{}
		for _, action := range generator.Example(seed) {
			name := string(action.Do) + string(action.Propagation)
			switch {
			case action.Target.Kind == "Namespace":
				name = string(action.Do) + " namespace"
			case action.Do == schedule.Create && created[action.Target]:
				name = "re-create"
			case action.Do == schedule.Drift && action.Body != nil:
				name = "drift labels"
			}
			seen[name], created[action.Target] = true, true
		}
	}
	return slices.Collect(maps.Keys(seen))
}

var defaultActionTypes = []string{
	"create", "edit", "re-create", "deleteBackground", "deleteForeground", "deleteOrphan", "drift", "drift labels", "label", "add-finalizer", "remove-finalizer",
}

func TestOptionsDecideWhichActionsAppear(t *testing.T) {
	samples := loadFleets(t).samples
	assert.ElementsMatch(t, defaultActionTypes, listActionTypes(workload.FromSamples(samples, workload.Options{})))
	assert.ElementsMatch(t, slices.Concat(defaultActionTypes, []string{"set-condition", "delete namespace", "create namespace"}),
		listActionTypes(workload.FromSamples(samples, workload.Options{Conditions: true, DriftLabels: true, DeleteNamespaces: true})))
	assert.Empty(t, listActionTypes(workload.FromSamples(nil, workload.Options{})))
}

func TestEditsAreOftenReverted(t *testing.T) {
	f, reverts := loadWidgets(t), 0
	generator := workload.FromSamples(f.samples, workload.Options{})
	for seed := range 200 {
		edits := f.executeActions(t, generator.Example(seed))
		for i := 1; i < len(edits); i++ {
			if edits[i].Key == edits[i-1].Key && assert.ObjectsAreEqual(edits[i].After.Object["spec"], edits[i-1].Before.Object["spec"]) {
				reverts++
			}
		}
	}
	assert.Greater(t, reverts, 30)
}

func TestSeedDeterminesWorkload(t *testing.T) {
	used := workload.FromSamples(loadFleets(t).samples, workload.Options{})
	for seed := range 200 {
		for _, action := range used.Example(seed) {
			clear(action.Body)
		}
	}
	fresh := workload.FromSamples(loadFleets(t).samples, workload.Options{})
	for seed := 199; seed >= 0; seed-- {
		require.Equal(t, fresh.Example(seed), used.Example(seed))
	}
}

func TestObjectsUsesGeneratedValues(t *testing.T) {
	generator := workload.Objects(scheme.Scheme, rapid.Custom(func(t *rapid.T) *corev1.ConfigMap {
		return &corev1.ConfigMap{
			ObjectMeta: metav1.ObjectMeta{Namespace: "default"},
			Data:       map[string]string{"kept": rapid.StringN(1, 3, 9).Draw(t, "kept"), "level": rapid.SampledFrom([]string{"info", "debug"}).Draw(t, "level")},
		}
	}), workload.Options{Keep: []string{"data.kept"}})
	assert.ElementsMatch(t, defaultActionTypes, listActionTypes(generator))
	f := loadBuiltIns(t)
	rapidtest.Check(t, func(t *rapid.T) {
		for _, edit := range f.executeActions(t, generator.Draw(t, "actions")) {
			found := map[string]any{}
			collectDifferences("data", edit.Before.Object["data"], edit.After.Object["data"], found)
			require.Equal(t, []string{"data.level"}, slices.Collect(maps.Keys(found)))
		}
	})
}

func BenchmarkFromSamples(b *testing.B) {
	for name, f := range map[string]fixture{"widgets": loadWidgets(b), "fleets": loadFleets(b)} {
		b.Run(name, func(b *testing.B) {
			generator := workload.FromSamples(f.samples, workload.Options{})
			for seed := 0; b.Loop(); seed++ {
				generator.Example(seed)
			}
		})
	}
}

func TestEditRemovesOnlyTheUsersMetadataKeys(t *testing.T) {
	after := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "a"}}
	before := after.DeepCopy()
	before.Labels, before.Data = map[string]string{"team": "blue"}, map[string]string{"level": "info"}
	expected := map[string]any{"data": nil, "metadata": map[string]any{"labels": map[string]any{"team": nil}}}
	user := workload.For(scheme.Scheme)
	assert.Equal(t, expected, user.Edit(before, after).Body)
	assert.Empty(t, user.Edit(before, before).Body)
}
