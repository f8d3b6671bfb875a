package properties_test

import (
	"testing"
	"time"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/properties"
)

func TestNoExcess(t *testing.T) {
	first, second, reference := putChild("Pod p*1"), putChild("Pod p*2"), putChild("Pod p*9")
	loseResponse := modifyLastCall(func(call *history.Call) { call.OutcomeUnknown = true })
	migrate := concat(putChild("Job a-migrate"), removeObject("Job a-migrate"))
	replacePod := concat(putChild("Pod p"), editToBlue, removeObject("Pod p"), putChild("Pod p"))
	runTestCases(t, properties.NoExcess, map[string]testCase{
		"equal count": {run: first, sequential: reference},
		"lower count": {run: first, sequential: concat(reference, second)},
		"transient duplicate": {
			run: concat(first, second, removeObject("Pod p*2")), sequential: reference,
			violation: "Widget default/a had 2 Pods at once; no fault-free run has more than 1", about: "Pod/p-*",
		},
		"no owner reference":             {run: concat(putObject("Bucket b*1", ""), putObject("Bucket b*2", "")), sequential: putObject("Bucket b*9", ""), violation: "2 Buckets at once"},
		"count of an interleaved run":    {run: concat(first, second), sequential: reference, interleaved: concat(first, second)},
		"ignored kind":                   {run: concat(first, second), sequential: reference, ignore: []string{"Pod"}},
		"periodic children":              {run: concat(putChild("Job a-100"), putChild("Job a-101"), putChild("Job a-102")), sequential: repeatPeriodically(time.Minute, rotateJob), waiver: "timer-driven"},
		"replacement after drift":        {run: concat(first, deleteByDrift("Pod p*1"), second), sequential: reference},
		"one extra, one unknown outcome": {run: concat(first, loseResponse, second), sequential: reference, waiver: "unknown-outcome"},
		"two extra, one unknown outcome": {run: concat(first, loseResponse, second, putChild("Pod p*3")), sequential: reference, violation: "3 Pods"},
		"old child beside its replacement": {
			run:        concat(putChild("Pod red"), editToBlue, putChild("Pod blue"), removeObject("Pod red")),
			sequential: concat(putChild("Pod red"), editToBlue, removeObject("Pod red"), putChild("Pod blue")), waiver: "replaced-child",
		},
		"duplicate before an orphaning delete": {run: concat(first, second, orphanChild("Pod p*1")), sequential: reference, violation: "2 Pods"},
		"duplicate after an orphaning delete":  {run: concat(first, orphanChild("Pod p*1"), createWidget, second, putChild("Pod p*3")), sequential: reference, waiver: "orphaning-delete"},

		"deleted child of a live owner":       {run: replacePod, sequential: concat(putChild("Pod p"), editToBlue), violation: "deleted 1 Pod of the live Widget default/a"},
		"edit that no reference applies":      {run: replacePod, sequential: putChild("Pod p"), waiver: "no-comparable-reference"},
		"deleted child of a deleted owner":    {run: concat(first, deleteWidget, removeObject("Pod p*1")), sequential: reference},
		"repeated task":                       {run: concat(migrate, migrate), sequential: migrate, waiver: "repeated-task"},
		"another Job deleted before the task": {run: concat(putChild("Job a-backup"), removeObject("Job a-backup"), migrate), sequential: migrate, violation: "deleted 2 Jobs", about: "Job/{owner}-backup"},
		"deleted child of a predecessor":      {run: concat(putChild(configMap), deleteWidget, createWidget, putChild(configMap), removeObject(configMap)), sequential: putChild(configMap), waiver: "inherited-child"},
		"that and an own child": {
			run:        concat(putChild(configMap), deleteWidget, createWidget, putChild(configMap), removeObject(configMap), putChild(configMap), removeObject(configMap)),
			sequential: putChild(configMap), violation: "deleted 2 ConfigMaps",
		},
		"task and another deleted Job": {run: concat(migrate, putChild("Job a-backup"), removeObject("Job a-backup")), sequential: migrate, violation: "deleted 2 Jobs"},
		"created and deleted in one reconcile": {
			run: func(b *historyBuilder) {
				reconcile := b.startReconcile()
				reconcile.putChild("Pod p")
				reconcile.remove("Pod p")
			},
			sequential: putChild("Pod p"),
		},
	})
}
