package properties_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/properties"
)

// writeStale is a reconcile that reads widgetA, and sends staleBody after controller has written otherBody.
func writeStale(controller, otherBody, staleBody string) script {
	return func(b *historyBuilder) {
		stale := b.startReconcile()
		b.startReconcileOf(controller, widgetA).put(widgetA, otherBody)
		stale.put(widgetA, staleBody)
	}
}

// modifyLastCall applies modify to the call of the last step.
func modifyLastCall(modify func(*history.Call)) script {
	return func(b *historyBuilder) { modify(b.Steps[len(b.Steps)-1].Call) }
}

func TestLinearizableStatus(t *testing.T) {
	const notDegraded = `{type: Degraded, status: "False"}`
	loseCondition := writeStale("other", formatConditions(inspected), formatConditions(ready))
	loseEntry, putBothEntries := writeStale("widget", "status: {history: [one]}", "status: {history: [two]}"), putStatus("history: [one, two]")
	loseIncrement := writeStale("widget", "status: {count: 1}", "status: {count: 1}")
	asApply := modifyLastCall(func(call *history.Call) { call.Verb = "apply" })
	runTestCases(t, properties.LinearizableStatus, map[string]testCase{
		"sequential writes":          {run: concat(putConditions(inspected), putConditions(ready))},
		"patches of separate fields": {run: writeStale("other", "status: {first: 1}", "status: {second: 1}")},
		"later value of a field":     {run: writeStale("other", "status: {phase: One}", "status: {phase: Two}")},
		"list with the unread item":  {run: writeStale("other", formatConditions(inspected), formatConditions(inspected, ready))},
		"another writer's condition": {run: loseCondition, violation: `status.conditions[Inspected].status="True", which controller other had written`},
		"ignored list":               {run: loseCondition, ignore: []string{"Widget.status.conditions"}},
		"another writer's finalizer": {run: writeStale("other", "metadata: {finalizers: [other]}", "metadata: {finalizers: [own]}"), violation: "reverted +metadata.finalizers[other]"},
		"restored finalizer": {
			run:       concat(putObject(widgetA, "metadata: {finalizers: [other, own]}"), writeStale("other", "metadata: {finalizers: [own]}", "metadata: {finalizers: [other]}")),
			violation: "reverted -metadata.finalizers[other]",
		},
		"apply that takes a field":  {run: concat(loseCondition, asApply), waiver: "transient-revert"},
		"apply that loses an entry": {run: concat(loseEntry, asApply), sequential: putBothEntries, violation: "still missing at quiescence"},

		"own entry, lost":            {run: loseEntry, sequential: putBothEntries, violation: "still missing at quiescence", about: "Widget.status.history"},
		"own entry with a random ID": {run: loseEntry, sequential: putStatus("history: [uno, due]"), violation: "still missing at quiescence"},
		"own entry, in no reference": {run: loseEntry, sequential: putStatus("history: [two]"), waiver: "transient-revert"},
		"own entry, written again":   {run: concat(loseEntry, putBothEntries), sequential: putBothEntries, waiver: "transient-revert"},
		"own false condition restored": {
			run:        concat(putConditions(notDegraded), writeStale("widget", formatConditions(ready), formatConditions(ready, notDegraded))),
			sequential: putConditions(ready), waiver: "transient-revert",
		},
		"lost increment":      {run: loseIncrement, sequential: putCount(2), violation: "that count is still too low"},
		"value set twice":     {run: loseIncrement, sequential: putCount(1)},
		"main resource write": {run: writeStale("other", "status: {count: 1}", `metadata: {annotations: {count: "1"}}`), sequential: putCount(2)},
		"patch outside a reconcile": {
			run: concat(putConditions(ready), modifyLastCall(func(call *history.Call) { call.Reconcile = nil })), advisory: "not checked",
		},
	})
}

func TestLinearizableStatusRendersHTML(t *testing.T) {
	finding := findViolation(t, properties.LinearizableStatus, testCase{run: writeStale("other", formatConditions(inspected), formatConditions(ready))})
	var page strings.Builder
	require.NoError(t, finding.RenderHTML(&page))
	assert.Contains(t, page.String(), "Inspected")
}

// BenchmarkLinearizableStatus checks two writers that keep reverting each other's conditions, so that
// porcupine evaluates every second write.
func BenchmarkLinearizableStatus(b *testing.B) {
	for _, writeCount := range []int{100, 1000} {
		b.Run(fmt.Sprint(writeCount, "-writes"), func(b *testing.B) {
			run := buildHistory(createWidget, repeat(writeCount/2, func(i int) script {
				return writeStale("other", formatConditions(fmt.Sprintf("{type: Other%d}", i)), formatConditions(fmt.Sprintf("{type: Own%d}", i)))
			}))
			for b.Loop() {
				require.NotEmpty(b, properties.LinearizableStatus.Check(&properties.Evidence{Run: run}))
			}
		})
	}
}
