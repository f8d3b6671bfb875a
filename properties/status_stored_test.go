package properties_test

import (
	"net/http"
	"testing"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/properties"
)

func TestStatusStored(t *testing.T) {
	// sendUnstored is an update of subresource whose body the server accepts and does not store.
	sendUnstored := func(subresource, body string) script {
		return func(b *historyBuilder) {
			call := b.startReconcile().send("update", widgetA)
			call.Subresource, call.Body = subresource, encodeBody(body)
		}
	}
	sendToMainResource := sendUnstored("", "status: {phase: Done}")
	runTestCases(t, properties.StatusStored, map[string]testCase{
		"stored":                       {run: concat(putStatus("phase: Done"), putConditions(ready))},
		"main resource":                {run: sendToMainResource, violation: "through the main resource", about: "Widget.status"},
		"main resource, then status":   {run: concat(sendToMainResource, putStatus("phase: Ready"))},
		"main resource, then a delete": {run: concat(sendToMainResource, deleteWidget)},
		"pruned field":                 {run: concat(putCount(1), sendUnstored("status", "status: {count: 1, url: u}")), violation: "the server prunes status.url", about: "Widget.status.url"},
		"pruned field of an item": {
			run:       concat(putConditions(ready), sendUnstored("status", formatConditions(`{type: Ready, status: "True", severity: Info}`))),
			violation: "status.conditions[Ready].severity",
		},
		"zero values":    {run: sendUnstored("status", `status: {count: 0, url: "", ready: false}`)},
		"dry run":        {run: concat(sendUnstored("status", "status: {url: u}"), modifyLastCall(func(call *history.Call) { call.IsDryRun = true }))},
		"rejected write": {run: concat(sendUnstored("status", "status: {url: u}"), modifyLastCall(func(call *history.Call) { call.Code = http.StatusConflict }))},
	})
}
