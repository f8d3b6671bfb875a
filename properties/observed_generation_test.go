package properties_test

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/levelcheck/levelcheck/properties"
)

func TestObservedGeneration(t *testing.T) {
	const observeSecond = "status: {observedGeneration: 2}"
	// editDuring edits widgetA after a reconcile has read it. The reconcile calls resume and claims generation 2.
	editDuring := func(resume func(actor)) script {
		return func(b *historyBuilder) {
			reconcile := b.startReconcile()
			editToBlue(b)
			resume(reconcile)
			reconcile.put(widgetA, observeSecond)
		}
	}
	lag, fail := concat(putStatus("observedGeneration: 1"), editToBlue), failPermanently(metav1.StatusReasonInvalid)
	runTestCases(t, properties.ObservedGeneration, map[string]testCase{
		"read generation":   {run: concat(editToBlue, putObject(widgetA, observeSecond))},
		"no such field":     {run: concat(editToBlue, putStatus("phase: Done"))},
		"unread generation": {run: editDuring(func(actor) {}), violation: "had read only generation 1", about: "Widget.status.observedGeneration"},
		"in a condition":    {run: putConditions("{type: Ready, observedGeneration: 2}"), violation: "generation 2 was observed"},
		"reread after the work": {
			run: concat(putColor("red"), editDuring(func(a actor) { a.read(configMap).read(widgetA) })), violation: "had acted on only generation 1",
		},
		"reread before the work": {run: concat(putColor("red"), editDuring(func(a actor) { a.read(widgetA).read(configMap) }))},
		"own edit": {run: func(b *historyBuilder) {
			reconcile := b.startReconcile()
			reconcile.put(widgetA, "spec: {size: 1}")
			reconcile.put(widgetA, observeSecond)
		}},
		"meant for a predecessor": {
			run: func(b *historyBuilder) {
				editToBlue(b)
				reconcile := b.startReconcile()
				concat(deleteWidget, createWidget)(b)
				reconcile.read(widgetA).put(widgetA, observeSecond)
			},
			waiver: "predecessor-write",
		},
		"lag":                        {run: lag, violation: "is at generation 2, and its status has observed only 1", about: "Widget.lag"},
		"lag while failing":          {run: concat(lag, fail)},
		"lag while paused":           {run: concat(putStatus("observedGeneration: 1"), editWidget("spec: {paused: true}")), waiver: "reported-refusal"},
		"lag with a failing install": {run: lag, install: installAlways(fail), waiver: "unsatisfiable-spec"},
	})
}
