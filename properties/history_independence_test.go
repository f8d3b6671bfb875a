package properties_test

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/levelcheck/levelcheck/properties"
)

// installColor is a testCase.install that writes the spec's color to configMap.
func installColor(color string, _ int) script { return putColor(color) }

func TestHistoryIndependence(t *testing.T) {
	skipUpdate := concat(putColor("red"), editToBlue)
	installNamed := func(kind, fields string) func(string, int) script {
		return func(color string, _ int) script { return putChild(kind+" a-"+color, fields) }
	}
	skipPrune := func(kind, fields string) script {
		return concat(putChild(kind+" a-red", fields), editToBlue, putChild(kind+" a-blue", fields))
	}
	installLog := func(color string, _ int) script { return putStatus("log: [" + color + "]") }
	// installWith is installColor followed by the script for that color.
	installWith := func(scripts map[string]script) func(string, int) script {
		return func(color string, _ int) script { return concat(putColor(color), scripts[color]) }
	}
	runTestCases(t, properties.HistoryIndependence, map[string]testCase{
		"updated child": {run: concat(skipUpdate, putColor("blue")), install: installColor},
		"stale field": {
			run: skipUpdate, install: installColor, about: "ConfigMap.data.color/{owner}-config",
			violation: `after an edit of Widget default/a, data.color of ConfigMap default/a-config is "red"; in a fresh install it is "blue"`,
		},
		"stale status":  {run: concat(putStatus("phase: red"), editToBlue), install: func(color string, _ int) script { return putStatus("phase: " + color) }, violation: "status.phase"},
		"stale child":   {run: skipPrune("Secret", "type: Opaque"), install: installNamed("Secret", "type: Opaque"), violation: "Secret default/a-red still exists", about: "Secret/{owner}-*"},
		"missing child": {run: concat(skipUpdate, putColor("blue")), install: installWith(map[string]script{"blue": putChild("Secret a-token")}), violation: "Secret default/a-token is missing"},

		"counter in a name": {run: concat(editToBlue, putChild("Secret a-blue-2")), install: func(color string, _ int) script { return putChild("Secret a-" + color + "-1") }},
		"missing replica": {
			run: concat(putChild("Secret a-0"), skipUpdate, putColor("blue")), violation: "Secret default/a-1 is missing",
			install: installWith(map[string]script{"red": putChild("Secret a-0"), "blue": concat(putChild("Secret a-0"), putChild("Secret a-1"))}),
		},

		"revision counter": {run: concat(putCount(1), editToBlue, putCount(2)), install: installAlways(putCount(1))},
		"random value":     {run: skipUpdate, install: func(color string, seedIndex int) script { return putColor(color + strings.Repeat("x", seedIndex)) }},
		"faulted run":      {run: concat(skipUpdate, injectFault), install: installColor},
		"concurrent edit":  {run: concat(skipUpdate, markConcurrent), install: installColor},
		"declared":         {run: skipUpdate, install: installColor, ignore: []string{"history-independence/ConfigMap.data"}},

		"retained claim":     {run: skipPrune("PersistentVolumeClaim", "spec: {}"), install: installNamed("PersistentVolumeClaim", "spec: {}"), waiver: "retained-data"},
		"status log":         {run: concat(putStatus("log: [red]"), editToBlue, putStatus("log: [red, blue]")), install: installLog, waiver: "retained-data"},
		"stale status list":  {run: concat(putStatus("log: [red]"), editToBlue), install: installLog, violation: "status.log"},
		"immutable child":    {run: skipPrune("Secret", "immutable: true"), install: installNamed("Secret", "immutable: true"), waiver: "retained-data"},
		"failing install":    {run: skipUpdate, install: installWith(map[string]script{"blue": failPermanently(metav1.StatusReasonInvalid)}), waiver: "unsatisfiable-spec"},
		"Warning Event":      {run: concat(skipUpdate, putWarningEvent), install: installColor, waiver: "reported-refusal"},
		"paused":             {run: concat(putColor("red"), editWidget("spec: {color: blue, paused: true}")), install: installColor, waiver: "reported-refusal"},
		"unfinished install": {run: concat(putConditions(ready), skipUpdate), install: installWith(map[string]script{"red": putConditions(ready)}), waiver: "unsatisfiable-spec"},
		"condition turns false": {
			run: concat(skipUpdate, putConditions(notReady)), install: installWith(map[string]script{"red": putConditions(ready), "blue": putConditions(ready)}), waiver: "reported-refusal",
		},
	})
}

func TestHistoryIndependenceAfterDrift(t *testing.T) {
	red, deleteChild, editChild := putColor("red"), deleteByDrift(configMap), editByDrift(configMap, "data: {color: drifted}")
	putClaim := putChild("PersistentVolumeClaim a-0")
	runTestCases(t, properties.HistoryIndependence, map[string]testCase{
		"deleted child":            {run: concat(red, deleteChild), install: installColor, violation: "after drift, ConfigMap default/a-config is missing", about: "ConfigMap.drift/{owner}-config"},
		"re-created child":         {run: concat(red, deleteChild, red), install: installColor},
		"child in no install":      {run: concat(red, deleteChild), install: installAlways()},
		"generated child":          {run: concat(putChild("Pod p*1"), deleteByDrift("Pod p*1")), install: installAlways(putChild("Pod p*2")), violation: "is missing"},
		"replaced generated child": {run: concat(putChild("Pod p*1"), deleteByDrift("Pod p*1"), putChild("Pod p*3")), install: installAlways(putChild("Pod p*2"))},
		"deleted claim":            {run: concat(putClaim, deleteByDrift("PersistentVolumeClaim a-0")), install: installAlways(putClaim), waiver: "retained-data"},
		"reported missing child":   {run: concat(red, deleteChild, putWarningEvent), install: installColor, violation: "is missing"},

		"field that follows the spec": {run: concat(red, editChild), install: installColor, violation: `is "drifted"; in a fresh install it is "red"`},
		"repaired field":              {run: concat(red, editChild, red), install: installColor},
		"constant field":              {run: concat(red, editChild), install: installAlways(red)},
	})
}
