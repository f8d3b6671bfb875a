package search

import (
	"fmt"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/levelcheck/levelcheck/faults"
	"github.com/levelcheck/levelcheck/harness/internal/coverage"
	"github.com/levelcheck/levelcheck/harness/internal/oracle"
	"github.com/levelcheck/levelcheck/harness/internal/verdict"
	"github.com/levelcheck/levelcheck/harness/schedule"
	"github.com/levelcheck/levelcheck/harness/workload"
	"github.com/levelcheck/levelcheck/internal/manifest"
)

// newSiteChecker reports a create of a ConfigMap at each action, and of an Ingress at each edit.
func newSiteChecker(record func(verdict.Request) []string) verdict.Checker {
	return checkerFunc(func(request verdict.Request) (verdict.Verdict, error) {
		result, err := fakeChecker(func(request verdict.Request) ([]string, error) { return record(request), nil }).Check(request)
		result.Inventory = &workload.Inventory{Samples: []workload.SampleInventory{{Children: []workload.ChildInventory{{Kind: "ConfigMap"}}}}}
		for _, action := range request.Schedule.Actions {
			site := faults.Site{Trigger: schedule.Trigger{Action: action.ID, Verb: "create", Kind: "ConfigMap"}, Commits: true}
			if action.Do == schedule.Edit {
				site.Kind = "Ingress"
			}
			result.Sites = append(result.Sites, site)
		}
		return result, err
	})
}

func newSweepCampaign(checker verdict.Checker, workerCount int) *Campaign {
	sample := workload.Sample{Object: &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "example.com/v1", "kind": "Widget", "metadata": map[string]any{"name": "a"}, "spec": map[string]any{"replicas": int64(2)},
	}}}
	campaign := newCampaign(checker, workerCount)
	campaign.ScheduleCount, campaign.ShouldShrink = 100, false
	samples := []workload.Sample{sample}
	campaign.Generator = Generator{Samples: []manifest.Document{{Object: sample.Object}}, Faults: []faults.Kind{faults.APIError}, Derive: func(inventory *workload.Inventory) *workload.Derived {
		return workload.Derive(samples, nil, inventory, workload.Options{})
	}}
	return campaign
}

// listSweepRequests returns the requests of a passing campaign in their order, and its summary.
func listSweepRequests(t *testing.T) (requests []verdict.Request, summary verdict.Summary) {
	summary = runCampaign(t, newSweepCampaign(newSiteChecker(func(request verdict.Request) []string {
		requests = append(requests, request)
		return nil
	}), 1))
	return requests, summary
}

func TestFollowUpsFailEachRequestAndCoverEachNewChild(t *testing.T) {
	requests, summary := listSweepRequests(t)
	assert.Equal(t, 100, summary.ScheduleCount)
	assert.Len(t, requests, 2+summary.ScheduleCount+summary.SweepCount, "the sample schedule runs first and last")
	var followUps []string
	for _, request := range requests[1:] {
		if s := request.Schedule; s.Seed == oracle.ReferenceSeed && !request.CollectSites && !request.RestartInNewProcess {
			last := s.Actions[len(s.Actions)-1]
			if len(s.Faults) > 0 {
				followUps = append(followUps, fmt.Sprintf("%s, %s of %s", last.Do, s.Faults[0].Kind, s.Faults[0].At.Kind))
			} else {
				followUps = append(followUps, fmt.Sprintf("%s, %s", s.Actions[len(s.Actions)-2].Do, last.Do))
			}
		}
	}
	assert.ElementsMatch(t, []string{
		"create, api-error of ConfigMap", "delete, api-error of ConfigMap", "add-finalizer, api-error of ConfigMap", "edit, api-error of Ingress",
		"edit, delete", "edit, drift",
	}, followUps)
}

func TestSchedulesUntilFailureCountsTheSweepForAnyWorkerCount(t *testing.T) {
	requests, _ := listSweepRequests(t)
	for number := 1; number < len(requests); number += 3 {
		hasSchedule := func(request verdict.Request) bool {
			return reflect.DeepEqual(request.Schedule, requests[number].Schedule)
		}
		checker := newSiteChecker(func(request verdict.Request) []string {
			if hasSchedule(request) {
				return []string{"idempotence/a"}
			}
			return nil
		})
		for _, workerCount := range []int{1, 4} {
			findings := runCampaign(t, newSweepCampaign(checker, workerCount)).Findings
			require.Len(t, findings, 1)
			assert.Equal(t, max(1, slices.IndexFunc(requests, hasSchedule)), findings[0].SchedulesUntilFailure, "%d workers", workerCount)
		}
	}
}

func TestFollowUpsRepeatEachKindOfDeletionWithFaults(t *testing.T) {
	target := schedule.Target{Kind: "Widget", Name: "a"}
	create, edit := schedule.Action{Do: schedule.Create, Target: target}, schedule.Action{Do: schedule.Edit, Target: target}
	newResult := func(site faults.Site, actions ...schedule.Action) checkResult {
		site.Action = 2
		return checkResult{Verdict: verdict.Verdict{Sites: []faults.Site{site}}, request: verdict.Request{Schedule: newFaultFreeSchedule(actions)}}
	}
	results := []checkResult{
		newResult(faults.Site{Watched: "Pod"}, create, schedule.Action{Do: schedule.Drift, Target: target, Child: &schedule.Child{Kind: "Pod"}}),
		newResult(faults.Site{TriggersGarbageCollection: true}, create, schedule.Action{Do: schedule.Delete, Target: target}, create),
		newResult(faults.Site{Verb: "delete", Kind: "Pod", Watched: "Pod"}, create, edit, edit),
	}
	var actual []string
	for _, s := range (Generator{Faults: faults.Default()}).listFaultedDeletions(slices.Concat(results, results)) {
		actual = append(actual, fmt.Sprintf("%s at %d of %d", s.Faults[0].Kind, s.Faults[0].At.Action, len(s.Actions)))
	}
	assert.Equal(t, []string{"dropped-watch at 2 of 2", "dropped-watch at 1 of 2", "slow-collection at 2 of 3", "duplicate-events at 1 of 2"}, actual)
	assert.Empty(t, Generator{Faults: []faults.Kind{faults.Restart}}.listFaultedDeletions(results))
}

func TestSampleScheduleRestartsInNewProcessOnce(t *testing.T) {
	for name, configure := range map[string]func(*Campaign){
		"gate":             func(*Campaign) {},
		"one schedule":     func(c *Campaign) { c.ScheduleCount = 1 },
		"no schedule":      func(c *Campaign) { c.ScheduleCount = 0 },
		"expired end time": func(c *Campaign) { c.ScheduleCount, c.EndTime = Unlimited, time.Now() },
	} {
		restartCount := 0
		var campaign *Campaign
		campaign = newSweepCampaign(newSiteChecker(func(request verdict.Request) []string {
			if request.RestartInNewProcess && reflect.DeepEqual(request.Schedule, campaign.Generator.BuildSampleSchedule()) {
				restartCount++
			}
			return nil
		}), 1)
		// Check and Fuzz configure the campaign only after this call.
		require.NoError(t, campaign.CheckSamples())
		configure(campaign)
		runCampaign(t, campaign)
		assert.Equal(t, 1, restartCount, name)
	}
}

func TestSummaryCountsSampleScheduleOnce(t *testing.T) {
	record := coverage.Record{Facts: []coverage.Fact{{Kind: "Widget"}}}
	campaign := newSweepCampaign(checkerFunc(func(request verdict.Request) (verdict.Verdict, error) {
		ids := []string{"always"}
		if request.RestartInNewProcess {
			ids = append(ids, "always/after-restart", "after-restart")
		}
		result, err := fakeChecker(func(verdict.Request) ([]string, error) { return ids, nil }).Check(request)
		result.Waivers, result.Coverage = []string{"w"}, record
		return result, err
	}), 1)
	campaign.ScheduleCount, campaign.Triage = 0, NewTriage([]string{"always", "after-restart"})
	summary := runCampaign(t, campaign)

	var expectedCoverage coverage.Totals
	expectedCoverage.Add(record)
	assert.Equal(t, expectedCoverage, summary.Coverage)
	assert.Equal(t, map[string]int{"w": 1}, summary.WaiverCounts)
	assert.Equal(t, map[string]verdict.AcceptedMatches{
		"always":        {ScheduleCount: 1, IDs: []string{"always", "always/after-restart"}},
		"after-restart": {ScheduleCount: 1, IDs: []string{"after-restart"}},
	}, summary.Accepted)
}
