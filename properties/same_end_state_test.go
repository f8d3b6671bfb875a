package properties_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/harness/schedule"
	"github.com/levelcheck/levelcheck/properties"
)

func TestSameEndState(t *testing.T) {
	red, blue, green := putColor("red"), putColor("blue"), putColor("green")
	putKey := func(key string) script { return putChild("Secret s", "data: {"+key+": v}") }
	putContainer := func(fields string) script { return putChild("Pod p", "spec: {containers: [{name: c, "+fields+"}]}") }
	labelPod := func(role string) script {
		return concat(putAs(history.BuiltIn, "Pod p", ""), putObject("Pod p", "metadata: {labels: {role: "+role+"}}"))
	}
	putMatchCondition := func(expression string) script {
		return putChild("Webhook w", "matchConditions: [{name: c, expression: "+expression+"}]")
	}
	putGrandchild := func(name string) script {
		return concat(putChild("ConfigMap "+name), func(b *historyBuilder) { b.startReconcileOf("config", "ConfigMap "+name).putChild("Secret " + name) })
	}
	mirrorGeneration := func(generation int) script {
		return concat(repeat(generation, func(i int) script { return putChild("Job j", fmt.Sprintf("spec: {size: %d}", generation-i)) }), putStatus(fmt.Sprint("jobGeneration: ", generation)))
	}
	startCronJob := concat(putChild("CronJob c"), putAs(history.BuiltIn, "CronJob c", `status: {lastScheduleTime: "2000-01-01T00:00:00Z"}`))
	// labelNode changes a Node whose creation the history omits.
	labelNode := func(values ...string) script {
		return concat(putAs(history.BuiltIn, "Node n", ""), func(b *historyBuilder) { b.Steps = b.Steps[:len(b.Steps)-1] },
			repeat(len(values), func(i int) script { return putObject("Node n", "metadata: {labels: {role: "+values[i]+"}}") }))
	}
	runTestCases(t, properties.SameEndState, map[string]testCase{
		"CronJob started in the run":      {run: concat(startCronJob, putStatus("backups: 1")), sequential: putChild("CronJob c"), waiver: "timer-driven"},
		"CronJob started in a reference":  {run: putChild("CronJob c"), sequential: concat(startCronJob, putStatus("backups: 1")), waiver: "timer-driven"},
		"change before a CronJob starts":  {run: concat(putStatus("backups: 1"), startCronJob), sequential: startCronJob, violation: "status.backups"},
		"label of a default Node":         {run: labelNode("primary"), sequential: labelNode("standby"), violation: "metadata.labels.role"},
		"removed label of a default Node": {run: labelNode("primary", "null")},
		"equal after other writes":        {run: concat(green, red), sequential: red},
		"different value": {
			run: green, sequential: red,
			violation: `data.color of ConfigMap default/a-config ends as "green"; in every fault-free run it ends as "red"`, about: "ConfigMap.data.color/{owner}-config",
		},
		"missing child":            {sequential: red, violation: "ConfigMap default/a-config is missing"},
		"extra child":              {run: red, violation: "ConfigMap default/a-config exists at the end"},
		"ignored kind":             {run: red, ignore: []string{"ConfigMap"}},
		"random value":             {run: green, sequential: red, secondSequential: blue},
		"random key":               {run: putKey("k1"), sequential: putKey("k2"), secondSequential: putKey("k3")},
		"timestamp":                {run: putStatus(`at: "2000-01-01T00:00:00Z"`), sequential: putStatus(`at: "2000-01-01T09:00:00Z"`)},
		"periodic children":        {run: putChild("Job a-100"), sequential: repeatPeriodically(time.Minute, rotateJob), waiver: "timer-driven"},
		"periodic only in the run": {run: repeatPeriodically(time.Minute, putCount), violation: "status.count"},
		"generated names":          {run: putChild("Pod p*1"), sequential: putChild("Pod p*2")},
		"extra generated name":     {run: concat(putChild("Pod p*1"), putChild("Pod p*3")), sequential: putChild("Pod p*2"), violation: "the number of the Pods of Widget default/a ends as 2"},
		"owner with a random name": {run: putGrandchild("a-1"), sequential: putGrandchild("a-2"), secondSequential: putGrandchild("a-3")},
		"missing child of an owner with a random name": {run: putChild("ConfigMap a-1"), sequential: putGrandchild("a-2"), secondSequential: putGrandchild("a-3"), violation: "the number of the Secrets of Widget default/a ends as 0"},
		"built-in object":                          {run: putAs(history.BuiltIn, "ReplicaSet old", "")},
		"label of a built-in Pod":                  {run: labelPod("primary"), sequential: labelPod("standby"), violation: "metadata.labels.role"},
		"order of args":                            {run: putContainer("args: [p, q]"), sequential: putContainer("args: [q, p]"), violation: "args[order]"},
		"order of ports":                           {run: putContainer("ports: [{name: p}, {name: q}]"), sequential: putContainer("ports: [{name: q}, {name: p}]")},
		"condition's reason":                       {run: putConditions(`{type: Ready, status: "True", reason: Retried}`), sequential: putConditions(ready)},
		"condition's status":                       {run: putConditions(notReady), sequential: putConditions(ready), violation: "[Ready].status"},
		"false condition":                          {run: putConditions(notReady)},
		"matchConditions":                          {run: putMatchCondition("p"), sequential: putMatchCondition("q"), violation: "matchConditions[c].expression"},
		"drift that the reference does not repair": {run: concat(red, deleteByDrift(configMap), red), sequential: concat(red, deleteByDrift(configMap))},
		"mirrored generation":                      {run: mirrorGeneration(2), sequential: mirrorGeneration(1), waiver: "server-assigned-value"},
	})
}

func TestSameEndStateWithConcurrentActions(t *testing.T) {
	edit := func(endColor string) script {
		return concat(putColor("red"), editToBlue, markConcurrent, putColor(endColor))
	}
	drift := func(endColor string) script {
		return concat(putColor("red"), deleteByDrift(configMap), markConcurrent, putColor(endColor))
	}
	editAndDeleteOther := func(endColor string) script {
		return concat(createObject("Widget b", ""), edit(endColor), func(b *historyBuilder) { b.startAction(schedule.Delete, "Widget b", "").remove("Widget b") }, markConcurrent)
	}
	const waiver = "concurrent-action"
	runTestCases(t, properties.SameEndState, map[string]testCase{
		"child that is written once":   {run: edit("red"), sequential: edit("red"), coalesced: edit("blue")},
		"skipped spec":                 {run: edit("blue"), sequential: edit("red"), coalesced: edit("blue"), waiver: waiver},
		"reordered actions":            {run: edit("red"), sequential: edit("blue"), delayed: edit("red"), interleaved: edit("red"), waiver: waiver},
		"edit lost during a reconcile": {run: edit("red"), sequential: edit("blue"), coalesced: edit("blue"), interleaved: edit("red"), violation: `ends as "red"`},
		"edit that aborts a reconcile": {run: edit("green"), sequential: edit("blue"), coalesced: edit("blue"), interleaved: edit("green"), waiver: waiver},
		"drift during a reconcile":     {run: drift("red"), sequential: drift("blue"), coalesced: drift("blue"), interleaved: drift("red"), waiver: waiver},
		"edit lost during an unrelated delete": {
			run: editAndDeleteOther("red"), sequential: editAndDeleteOther("blue"), interleaved: editAndDeleteOther("red"), violation: `ends as "red"`,
		},
	})
}

func TestSameEndStateAfterDeletes(t *testing.T) {
	red, green, orphan := putColor("red"), putColor("green"), orphanChild(configMap)
	readopt := func(b *historyBuilder) {
		stale := b.startReconcile()
		concat(red, orphan)(b)
		stale.putChild(configMap)
		b.newActor(history.BuiltIn).remove(configMap)
	}
	runTestCases(t, properties.SameEndState, map[string]testCase{
		"child of a predecessor": {run: concat(green, deleteWidget, createWidget, putChild(configMap)), sequential: red, waiver: "inherited-child"},
		"unfinished orphan":      {run: concat(green, orphan), sequential: concat(red, orphan), waiver: "orphaning-delete"},
		"readopted orphan":       {run: readopt, sequential: readopt, waiver: "readoption"},
	})
}
