package corpus

import (
	"github.com/levelcheck/levelcheck/controllers_under_test/mutants"
	"github.com/levelcheck/levelcheck/properties"
)

// appendClusterBugs appends the bugs that assume that Pods start at once and never fail, or that a failed write is
// not applied.
func appendClusterBugs(bugs []Bug) []Bug {
	add := func(name string, newConfig variantConfigFunc, waivers []string, expectedProperties ...string) {
		bugs = append(bugs, Bug{
			Row: len(bugs) + 1, Name: name, Buggy: newConfig(mutants.Buggy), Fixed: newConfig(mutants.Fixed),
			Properties: expectedProperties, Waivers: waivers,
		})
	}
	add("keeps_evicted_pod", useManager(mutants.KeepsEvictedPod), []string{"failed-task", "unstartable-pod"}, properties.HistoryIndependence.Name)
	add("reads_readiness_once", useManager(mutants.ReadsReadinessOnce), []string{"failure-timing"}, properties.Idempotence.Name, properties.SameEndState.Name)
	add("expects_prompt_controller", useManager(mutants.ExpectsPromptController), nil, properties.ObservedGeneration.Name, properties.Idempotence.Name, properties.SameEndState.Name)
	add("assumes_timeout_not_applied", useManager(mutants.AssumesTimeoutNotApplied), nil, properties.SameEndState.Name, properties.NoExcess.Name)
	return bugs
}
