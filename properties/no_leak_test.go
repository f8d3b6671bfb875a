package properties_test

import (
	"testing"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/properties"
)

func TestNoLeak(t *testing.T) {
	const secret, claim = "Secret a-token", "PersistentVolumeClaim a-0"
	leak := func(name string) script { return concat(putObject(name, ""), deleteWidget) }
	cleanUp := func(name string) script { return concat(leak(name), removeObject(name)) }
	readForOtherWidget := func(name string) script {
		return concat(createObject("Widget b", ""), func(b *historyBuilder) { b.startReconcileOf("widget", "Widget b").read(name) })
	}
	runTestCases(t, properties.NoLeak, map[string]testCase{
		"cleaned up": {run: cleanUp(secret), sequential: cleanUp(secret)},
		"outlives its owner": {
			run: leak(secret), sequential: cleanUp(secret),
			violation: "Secret default/a-token was created for Widget default/a, and still exists after that was deleted", about: "Secret/{owner}-token",
		},
		"also in the reference":        {run: leak(secret), sequential: leak(secret), violation: "still exists"},
		"outside, also in a reference": {run: leak("Bucket b*1"), sequential: leak("Bucket b*9"), violation: "still exists"},
		"also in an interleaved run":   {run: leak(secret), sequential: cleanUp(secret), interleaved: leak(secret), violation: "still exists"},
		"outside, with a live owner": {
			run: concat(putObject("Bucket b*1", ""), putObject("Bucket b*2", "")), sequential: putObject("Bucket b*9", ""),
			violation: "ends with 2 Buckets, and a fault-free run with 1",
		},
		"re-created user's object": {run: func(b *historyBuilder) {
			reconcile := b.startReconcile()
			deleteWidget(b)
			reconcile.put(widgetA, "spec: {color: red}")
		}},
		"ignored kind":                           {run: leak(secret), ignore: []string{"Secret"}},
		"declared retention":                     {run: leak(secret), ignore: []string{"no-leak/Secret/{owner}-token"}},
		"undeclared second leak":                 {run: concat(putObject("Secret a-key", ""), leak(secret)), ignore: []string{"no-leak/Secret/{owner}-token"}, violation: "a-key"},
		"child of a live owner":                  {run: putChild(secret), sequential: concat(putChild(secret), removeObject(secret))},
		"orphan":                                 {run: concat(putChild(secret), orphanChild(secret)), waiver: "orphaning-delete"},
		"retained claim":                         {run: leak(claim), sequential: leak(claim), waiver: "retained-data"},
		"claim that is removed in the reference": {run: leak(claim), sequential: cleanUp(claim), violation: "still exists"},
		"claim of a StatefulSet":                 {run: putAs(history.BuiltIn, claim, ""), sequential: cleanUp(claim), violation: "is leaked"},
		"shared object":                          {run: concat(leak("Secret shared"), readForOtherWidget("Secret shared")), waiver: "shared-object"},
		"listed for another owner":               {run: concat(leak(secret), readForOtherWidget(secret)), violation: "still exists"},
	})
}
