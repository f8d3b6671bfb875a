package properties_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/harness/schedule"
	"github.com/levelcheck/levelcheck/properties"
)

func TestRelativeNames(t *testing.T) {
	for name, expected := range map[string]string{
		"a":              "{owner}",
		"a-config":       "{owner}-config",
		"config-a":       "config-{owner}",
		"data":           "data",
		"a-0":            "{owner}-*",
		"a-red":          "{owner}-*",
		"a-*xk2pq":       "{owner}-*",
		"a-5d4f8c7b9-12": "{owner}-*",
		"a-job-xkqzt":    "{owner}-job-*",
		"default.a":      "{namespace}-{owner}",
	} {
		actual := findViolation(t, properties.NoLeak, testCase{run: concat(putObject("Secret "+name, ""), deleteWidget)})
		assert.Equal(t, "Secret/"+expected, actual.About, name)
		assert.Equal(t, `Ignore: []string{"no-leak/Secret/`+expected+`"}`, actual.Hint, name)
	}
}

func TestIDsOfATruncatedOwnerName(t *testing.T) {
	ownerName := "b-" + strings.Repeat("a", 60)
	owner := "Widget " + ownerName
	leak := func(b *historyBuilder) {
		b.startReconcileOf("widget", owner).put("Secret "+ownerName[:30]+"-config-6d2ed23a1d", "")
		b.startAction(schedule.Delete, owner, "").remove(owner)
	}

	actual := findViolation(t, properties.NoLeak, testCase{run: concat(createObject(owner, "spec: {color: red}"), leak)})

	assert.Equal(t, "Secret/{owner}-config-*", actual.About)
	assert.True(t, actual.IsCoveredBy("no-leak", "no-leak/Secret/{owner}-config"), "the ID for a short name")
	assert.False(t, actual.IsCoveredBy("no-leak", "no-leak/ConfigMap/{owner}-config"))
}

func TestFormatCrashAbout(t *testing.T) {
	for function, expected := range map[string]string{
		"example.com/op.(*Reconciler).Sync":    "sync.go/(*Reconciler).Sync",
		"example.com/op.Setup.func2.1":         "sync.go/Setup",
		"example.com/op.Setup-range1.gowrap12": "sync.go/Setup",
		"":                                     "sync.go",
	} {
		assert.Equal(t, expected, properties.FormatCrashAbout("op/sync.go:12", function))
	}
}

// checkWithFixedSeeds checks property on 200 fixed seeds, so that the result is the same in every run.
func checkWithFixedSeeds(property func(*rapid.T)) {
	generator := rapid.Custom(func(t *rapid.T) bool {
		property(t)
		return true
	})
	for seed := range 200 {
		generator.Example(seed)
	}
}

var segmentGenerator = rapid.StringMatching(`[a-z]{1,4}`)

func TestMatchesID(t *testing.T) {
	checkWithFixedSeeds(func(r *rapid.T) {
		id := segmentGenerator.Draw(r, "property")
		isBoundary := map[int]bool{len(id): true}
		for range rapid.IntRange(0, 4).Draw(r, "segmentCount") {
			id += rapid.SampledFrom([]string{"/", ".", "["}).Draw(r, "separator") + segmentGenerator.Draw(r, "segment")
			isBoundary[len(id)] = true
		}
		for length := range len(id) + 1 {
			assert.Equal(t, isBoundary[length], properties.MatchesID(id[:length], id), "pattern %q, ID %q", id[:length], id)
		}
		assert.False(t, properties.MatchesID(id+"/x", id), id)
		assert.False(t, properties.MatchesID("x"+id, id), id)
	})
}

func TestIsIgnored(t *testing.T) {
	checkWithFixedSeeds(func(r *rapid.T) {
		segments := rapid.SliceOfN(segmentGenerator, 1, 4).Draw(r, "segments")
		body := "data: " + `{"` + strings.Join(segments, `": {"`) + `": 1` + strings.Repeat("}", len(segments))
		finding := findViolation(t, properties.Idempotence, testCase{run: concat(putChild(configMap), startRepeatProbe, putChild(configMap, body))})
		field := strings.Join(append([]string{"ConfigMap", "data"}, segments...)[:rapid.IntRange(1, len(segments)+2).Draw(r, "length")], ".")
		for entry, expected := range map[string]bool{
			field:                                 true,
			"idempotence/" + field:                true,
			"idempotence/" + finding.About:        true,
			"no-leak/" + field:                    false,
			field + "X":                           false,
			field[:len(field)-1]:                  false,
			"Secret" + field[len("ConfigMap"):]:   false,
			"idempotence/" + finding.About + "-b": false,
		} {
			e := &properties.Evidence{Ignore: []string{entry}}
			assert.Equal(t, expected, e.IsIgnored("idempotence", finding), "entry %q, finding %q", entry, finding.About)
		}
	})
}

func TestIgnoreDoesNotCoverHotLoops(t *testing.T) {
	runTestCases(t, properties.Convergence, map[string]testCase{
		"ignored field": {run: repeatAsHotLoop(putCount), ignore: []string{"Widget.status.count"}, violation: "hot loop"},
	})
}

// Users have these IDs, from earlier releases, in Config.Accept.
func TestShortIDsCoverFindings(t *testing.T) {
	finalize := concat(putObject(widgetA, "metadata: {finalizers: [operator]}"), terminateWidget)
	for id, testCase := range map[string]testCase{
		"no-panic/sync.go:12":                                  {run: func(b *historyBuilder) { b.Crashes = []history.Crash{{Source: "op/sync.go:12", Function: "op.Sync"}} }},
		"convergence/blocked":                                  {run: func(b *historyBuilder) { b.Quiescence.Blocked = []*history.Reconcile{b.startReconcile().reconcile} }},
		"convergence/goal":                                     {run: failGoal, sequential: failGoal},
		"convergence/Job":                                      {run: repeatAsHotLoop(rotateJob)},
		"convergence/Widget.status.count":                      {run: repeatAsHotLoop(putCount)},
		"convergence/Widget.errors":                            {run: failPermanently(metav1.StatusReasonInvalid)},
		"convergence/Widget.metadata.finalizers":               {run: finalize},
		"linearizable-status/Widget.status.conditions":         {run: writeStale("other", formatConditions(inspected), formatConditions(ready))},
		"observed-generation/Widget.status.observedGeneration": {run: putStatus("observedGeneration: 2")},
		"observed-generation/Widget.lag":                       {run: concat(putStatus("observedGeneration: 1"), editToBlue)},
		"no-leak/Secret":                                       {run: concat(putObject("Secret a-token", ""), deleteWidget)},
		"no-excess/Pod":                                        {run: putChild("Pod p*1")},
		"idempotence/ConfigMap":                                {run: concat(putColor("red"), deleteByDrift(configMap), startRepeatProbe, putColor("red"))},
		"idempotence/ConfigMap.data.color":                     {run: concat(putColor("red"), startRepeatProbe, putColor("blue"))},
		"same-end-state/ConfigMap":                             {sequential: putColor("red")},
		"same-end-state/Widget.status.conditions":              {sequential: putConditions(ready)},
	} {
		name, _, _ := strings.Cut(id, "/")
		finding := findViolation(t, getDefaultProperty(name), testCase)
		assert.True(t, finding.IsCoveredBy(name, id), "%s does not cover %s", id, finding.About)
		assert.False(t, finding.IsCoveredBy(name, id[:len(id)-1]), "a part of %s covers %s", id, finding.About)
	}
}
