package trace

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"pgregory.net/rapid"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/internal/rapidtest"
	"github.com/levelcheck/levelcheck/models/api"
)

func TestSelectionKeepsRequiredStepsAndCountsOmittedWrites(t *testing.T) {
	roles := rapid.SampledFrom([]history.Role{history.Operator, history.Operator, history.Operator, history.Operator, history.BuiltIn, history.User, history.Fault})
	rapidtest.Check(t, func(t *rapid.T) {
		var lines []Line
		for range rapid.IntRange(2, 12).Draw(t, "segment count") {
			role, cycleLength := roles.Draw(t, "role"), rapid.IntRange(1, 8).Draw(t, "cycle length")
			errorStatus := rapid.SampledFrom([]string{"", "", "409"}).Draw(t, "error status")
			for i := range rapid.IntRange(1, 30).Draw(t, "length") {
				key := api.Key{Kind: fmt.Sprint("Kind", i%cycleLength), Name: "a"}
				lines = append(lines, Line{Step: len(lines), Role: role, Actor: string(role), Text: "update " + key.String(), Object: key, ErrorStatus: errorStatus})
				if !lines[len(lines)-1].isControllerStep() {
					break
				}
			}
		}
		failingStep := rapid.IntRange(1, len(lines)-1).Draw(t, "failing step")
		selected := New(lines, Focus{Step: failingStep}).Lines

		writeCount, requiredCount := 0, 0
		for _, line := range lines[:failingStep+1] {
			if line.Role == history.Operator {
				writeCount++
			}
			if !line.isControllerStep() || line.Step == failingStep {
				requiredCount++
			}
		}
		require.LessOrEqual(t, len(selected), max(maxSelectedLineCount, requiredCount))
		require.Equal(t, failingStep, selected[len(selected)-1].Step)
		for _, line := range selected {
			if writeCount -= line.OmittedWriteCount; line.Role == history.Operator {
				writeCount -= 1 + line.RepeatCount
			}
			if !line.isControllerStep() || line.Step == failingStep {
				requiredCount--
			}
		}
		require.Zero(t, writeCount)
		require.Zero(t, requiredCount)
	})
}

func newWrite(role history.Role, kind, name, path string) Line {
	key := api.Key{Kind: kind, Name: name}
	return Line{Role: role, Actor: string(role), Text: "update " + key.String(), Object: key, Differences: []Difference{{Path: path, New: "1"}}}
}

// selectSteps numbers lines, and returns the steps that New selects.
func selectSteps(lines []Line, focus Focus) (steps []int) {
	for i := range lines {
		lines[i].Step = i
	}
	for _, line := range New(lines, focus).Lines {
		steps = append(steps, line.Step)
	}
	return steps
}

// An unshrunk schedule can have more than maxSelectedLineCount actions and faults.
func TestCausalWriteIsSelectedInUnshrunkSchedule(t *testing.T) {
	rapidtest.Check(t, func(t *rapid.T) {
		otherWrites := rapid.SliceOfN(rapid.SampledFrom([]Line{
			newWrite(history.User, "Widget", "a", "spec.size"),
			{Role: history.Fault},
			newWrite(history.Operator, "Widget", "a", "status.size"),
			newWrite(history.Operator, "ConfigMap", "a-1", "data.color"),
			newWrite(history.Operator, "ConfigMap", "a-0", "data.size"),
		}), 40, 100)
		before, after := otherWrites.Draw(t, "before"), otherWrites.Draw(t, "after")
		causalWrite := newWrite(history.Operator, "ConfigMap", "a-0", "data.color")
		lines := slices.Concat(before, []Line{causalWrite}, after)
		focus := Focus{Step: rapid.SampledFrom([]int{0, len(lines) - 1}).Draw(t, "failing step"), Objects: []api.Key{causalWrite.Object}}

		require.Contains(t, selectSteps(lines, focus), len(before))
	})
}

func TestWritesToFindingObjectsRankFirst(t *testing.T) {
	var lines []Line
	var expected []int
	for i := range maxSelectedLineCount {
		expected = append(expected, len(lines))
		lines = append(lines, newWrite(history.Operator, "Widget", "a", "status.size"), newWrite(history.Operator, fmt.Sprint("Kind", i), "a", "spec"))
	}
	assert.Equal(t, expected, selectSteps(lines, Focus{Objects: []api.Key{lines[0].Object}}))
}

func TestWritesToManyFindingObjectsAreFolded(t *testing.T) {
	var lines []Line
	var focus Focus
	for i := range 500 {
		lines = append(lines, newWrite(history.Operator, "Pod", fmt.Sprint("a-", i), "spec"))
		focus.Objects = append(focus.Objects, lines[i].Object)
	}
	assert.Equal(t, []int{0, 497, 498, 499}, selectSteps(lines, focus))
}

func TestLongHistoryKeepsWritesToFindingObjects(t *testing.T) {
	h := &history.History{Steps: slices.Repeat([]history.Step{{Actor: history.Actor{Role: history.Operator}}}, 2*maxLineCount)}
	key := api.Key{Kind: "Secret", Name: "a"}
	h.Steps[maxLineCount].Changes = []api.Change{{Key: key, After: newSecret("1", "value")}}

	lines := FormatHistory(h, 0, key)
	assert.Less(t, len(lines), maxLineCount)
	assert.True(t, slices.ContainsFunc(lines, func(line Line) bool { return line.Step == maxLineCount }))

	h.Steps = h.Steps[:maxLineCount]
	assert.Len(t, FormatHistory(h, 0), maxLineCount)
}

func newSecret(version, value string) api.Object {
	return &unstructured.Unstructured{Object: map[string]any{
		"metadata": map[string]any{"uid": "u", "resourceVersion": version}, "data": map[string]any{"key": value},
	}}
}

func TestLostUpdateIsDescribedWithoutSecretValues(t *testing.T) {
	key := api.Key{Kind: "Secret", Namespace: "default", Name: "a"}
	versions := []api.Object{nil, newSecret("1", "first"), newSecret("2", "second"), newSecret("3", "third")}
	h := &history.History{}
	for i, controller := range []string{"one", "one", "two"} {
		reconcile := &history.Reconcile{Controller: controller, Reads: []history.Read{{UID: "u", ResourceVersion: "1"}}}
		h.Steps = append(h.Steps, history.Step{
			Actor:   history.Actor{Role: history.Operator},
			Call:    &history.Call{Verb: "patch", Key: key, Code: 200, Stored: versions[i], Reconcile: reconcile, ReadCount: 1},
			Changes: []api.Change{{Key: key, Before: versions[i], After: versions[i+1]}},
		})
	}
	lines := New(FormatHistory(h, 2), Focus{Step: 2}).Lines
	require.Len(t, lines, 3)
	assert.Empty(t, lines[1].StalenessNote)
	assert.Equal(t, "this reconcile read Secret a at resourceVersion 1, before the write in step 2", lines[2].StalenessNote)
	assert.Equal(t, "operator/two", lines[2].Actor)
	assert.Equal(t, []Difference{{Path: "data.key", Old: `"<secret>"`, New: `"<new secret>"`}}, lines[2].Differences)
}
