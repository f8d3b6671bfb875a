package properties_test

import (
	"testing"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/properties"
)

func TestOwnership(t *testing.T) {
	red := putColor("red")
	reconcileOther := func(subject string, write func(actor)) script {
		return concat(createObject(subject, ""), func(b *historyBuilder) { write(b.startReconcileOf("widget", subject)) })
	}
	updateChild := func(a actor) { a.put(configMap, "data: {color: blue}") }
	const addLabel, removeLabel = "metadata: {labels: {team: blue}}", "metadata: {labels: null}"
	runTestCases(t, properties.Ownership, map[string]testCase{
		"own child": {run: concat(red, putColor("blue"), removeObject(configMap))},
		"update of a peer's child": {
			run:       concat(red, reconcileOther("Widget b", updateChild)),
			violation: "the reconcile of Widget default/b changed ConfigMap default/a-config, whose controller is Widget default/a", about: "ConfigMap/{owner}-config",
		},
		"delete of a peer's child":        {run: concat(red, reconcileOther("Widget b", func(a actor) { a.remove(configMap) })), violation: "whose controller is Widget default/a"},
		"move between live controllers":   {run: concat(red, reconcileOther("Widget b", func(a actor) { a.putChild(configMap) })), violation: "from the live Widget default/a to Widget default/b"},
		"update for another kind":         {run: concat(red, reconcileOther("Backup b", updateChild))},
		"update of a predecessor's child": {run: concat(red, deleteWidget, reconcileOther(widgetA, updateChild)), violation: "another Widget with the same name"},
		"adoption from a predecessor":     {run: concat(red, deleteWidget, createWidget, red)},
		"re-created user's object":        {run: concat(deleteWidget, putObject(widgetA, "spec: {color: red}")), violation: "re-created Widget default/a after it was deleted"},

		"label of a user":  {run: concat(editWidget(addLabel), putObject(widgetA, removeLabel)), violation: "removed metadata.labels.team from Widget default/a, which the user had set", about: "Widget.metadata.labels"},
		"own label":        {run: concat(putObject(widgetA, addLabel), putObject(widgetA, removeLabel))},
		"label of a child": {run: concat(red, editByDrift(configMap, addLabel), putObject(configMap, removeLabel))},
		"label from admission": {
			run: concat(editWidget(addLabel), modifyLastCall(func(call *history.Call) { call.Body = encodeBody("") }), putObject(widgetA, removeLabel)),
		},
		"third-party finalizer": {
			run:       concat(putAs(history.ThirdParty, widgetA, "metadata: {finalizers: ["+history.ThirdPartyFinalizer+"]}"), putObject(widgetA, "metadata: {finalizers: null}")),
			violation: "which the third-party writer had set", about: "Widget.metadata.finalizers",
		},
	})
}
