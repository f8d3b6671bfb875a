package search

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"pgregory.net/rapid"

	"github.com/levelcheck/levelcheck/faults"
	"github.com/levelcheck/levelcheck/harness/internal/verdict"
	"github.com/levelcheck/levelcheck/harness/schedule"
	"github.com/levelcheck/levelcheck/internal/manifest"
	"github.com/levelcheck/levelcheck/internal/sampler"
)

// fakeChecker returns the violated IDs of a request. Like a crashed worker, it ignores KnownIDs.
type fakeChecker func(verdict.Request) ([]string, error)

func (f fakeChecker) Check(request verdict.Request) (verdict.Verdict, error) {
	ids, err := f(request)
	result := verdict.Verdict{FiredFaults: slices.Repeat([]bool{true}, len(request.Schedule.Faults)), Sites: []faults.Site{{Trigger: schedule.Trigger{Action: 1}}}}
	for _, id := range ids {
		// An ID may be followed by "@" and its source.
		id, source, _ := strings.Cut(id, "@")
		property, _, _ := strings.Cut(id, "/")
		result.Violations = append(result.Violations, verdict.Finding{Property: property, ID: id, Source: source})
	}
	return result, err
}

type checkerFunc func(verdict.Request) (verdict.Verdict, error)

func (f checkerFunc) Check(request verdict.Request) (verdict.Verdict, error) { return f(request) }

func newSchedule(names ...string) (s schedule.Schedule) {
	for i, name := range names {
		s.Actions = append(s.Actions, schedule.Action{ID: i + 1, Do: schedule.Create, Target: schedule.Target{Name: name}})
	}
	return s
}

// letterGenerator creates four objects, each named by a random letter.
var letterGenerator = Generator{
	Faults: []faults.Kind{faults.Restart},
	Workload: rapid.Custom(func(t *rapid.T) []schedule.Action {
		names := make([]string, 4)
		for i := range names {
			names[i] = string(rune('a' + sampler.DrawIndex(t, 26)))
		}
		return newSchedule(names...).Actions
	}),
}

func createsAll(request verdict.Request, names ...string) bool {
	return !slices.ContainsFunc(names, func(name string) bool {
		return !slices.ContainsFunc(request.Schedule.Actions, func(action schedule.Action) bool { return action.Target.Name == name })
	})
}

// newRuleChecker returns a checker for rules such as "ab:ID", in which creating both a and b violates ID.
func newRuleChecker(rules ...string) fakeChecker {
	return func(request verdict.Request) (ids []string, _ error) {
		for _, rule := range rules {
			if letters, id, _ := strings.Cut(rule, ":"); createsAll(request, strings.Split(letters, "")...) {
				ids = append(ids, id)
			}
		}
		return ids, nil
	}
}

func newCampaign(checker verdict.Checker, workerCount int, acceptedIDs ...string) *Campaign {
	return &Campaign{
		Context: context.Background(), Generator: letterGenerator, Triage: NewTriage(acceptedIDs),
		Workers: slices.Repeat([]verdict.Checker{checker}, workerCount), ScheduleCount: 500, ShouldShrink: true,
	}
}

func addSample(campaign *Campaign, name string) {
	object := &unstructured.Unstructured{}
	object.SetName(name)
	campaign.Generator.Samples = append(campaign.Generator.Samples, manifest.Document{Source: name + ".yaml", Object: object})
}

func runCampaign(t *testing.T, campaign *Campaign) verdict.Summary {
	t.Helper()
	summary, err := campaign.Run()
	require.NoError(t, err)
	return summary
}

// listRequests returns the requests of a campaign in which every schedule passes.
func listRequests(t *testing.T, scheduleCount, shardIndex, shardCount int) (requests []verdict.Request) {
	campaign := newCampaign(fakeChecker(func(request verdict.Request) ([]string, error) {
		requests = append(requests, request)
		return nil, nil
	}), 1)
	addSample(campaign, "sample")
	campaign.ScheduleCount, campaign.ShardIndex, campaign.ShardCount = scheduleCount, shardIndex, shardCount
	require.NoError(t, campaign.CheckSamples())
	runCampaign(t, campaign)
	return requests
}

func TestShardsPartitionTheGeneratedSchedules(t *testing.T) {
	listGenerated := func(scheduleCount, shardIndex, shardCount int) []verdict.Request {
		return slices.DeleteFunc(listRequests(t, scheduleCount, shardIndex, shardCount), func(request verdict.Request) bool { return createsAll(request, "sample") })
	}
	for _, scheduleCount := range []int{1, 95} {
		expected := listGenerated(scheduleCount, 0, 1)
		require.Len(t, expected, scheduleCount)
		for _, shardCount := range []int{2, 3, 16} {
			var actual []verdict.Request
			for shardIndex := range shardCount {
				actual = append(actual, listGenerated(scheduleCount, shardIndex, shardCount)...)
			}
			assert.ElementsMatch(t, expected, actual)
		}
	}
}

func TestCampaignDistributesExpensiveChecks(t *testing.T) {
	var sampleIndexes, newProcessIndexes []int
	longTimeoutCount := 0
	for i, request := range listRequests(t, 300, 0, 1) {
		if createsAll(request, "sample") {
			sampleIndexes = append(sampleIndexes, i)
		}
		if request.RestartInNewProcess {
			newProcessIndexes = append(newProcessIndexes, i)
		}
		if request.TimeoutPolicy == verdict.LongTimeouts {
			longTimeoutCount++
		}
	}
	assert.Equal(t, []int{0, 301}, sampleIndexes)
	assert.Equal(t, []int{21, 81, 261, 301}, newProcessIndexes)
	assert.Equal(t, 30, longTimeoutCount)
}

func TestSampleFindingIsMinimized(t *testing.T) {
	campaign := newCampaign(newRuleChecker("X:p"), 1)
	addSample(campaign, "W")
	addSample(campaign, "X")
	summary := runCampaign(t, campaign)
	require.Len(t, summary.Findings, 1)
	assert.True(t, summary.Findings[0].IsFromSamples)
	assert.Len(t, summary.Findings[0].Schedule.Actions, 1)
	assert.Zero(t, summary.ScheduleCount)
}

func TestFirstFailureTakesPrecedenceOverALaterError(t *testing.T) {
	requests, hasFailed := listRequests(t, 2*batchSize, 0, 1)[1:], make(chan struct{})
	campaign := newCampaign(fakeChecker(func(request verdict.Request) ([]string, error) {
		switch {
		case reflect.DeepEqual(request.Schedule, requests[0].Schedule):
			<-hasFailed
			return []string{"first"}, nil
		case reflect.DeepEqual(request.Schedule, requests[batchSize].Schedule):
			close(hasFailed)
			return nil, errors.New("later")
		}
		return nil, nil
	}), 2)
	campaign.ShouldShrink = false
	summary := runCampaign(t, campaign)
	require.Len(t, summary.Findings, 1)
	assert.Equal(t, 1, summary.Findings[0].SchedulesUntilFailure)
}

func TestTimedCampaignReportsEachBugOnce(t *testing.T) {
	campaign := newCampaign(newRuleChecker("a:p@a.go:1", "a:q@a.go:2", "b:r", "c:s", "d:t"), 3, "t")
	campaign.EndTime = time.Now().Add(time.Hour)
	summary := runCampaign(t, campaign)
	var ids []string
	for _, counterexample := range summary.Findings {
		ids = append(ids, counterexample.AllIDs()...)
		assert.Len(t, counterexample.Schedule.Actions, 1)
	}
	assert.ElementsMatch(t, []string{"p", "q", "r", "s"}, ids)
	assert.Len(t, summary.Findings, 4)
	assert.Positive(t, summary.Accepted["t"].ScheduleCount)
	assert.Equal(t, campaign.ScheduleCount, summary.ScheduleCount)
}

func TestShortAcceptedIDListsItsCauses(t *testing.T) {
	checker := newRuleChecker("a:p/Pod.spec", "b:p/Pod/{owner}", "c:no-panic/f.go/Reconcile@/op/f.go:7")
	summary := runCampaign(t, newCampaign(checker, 1, "no-panic/f.go:7", "p/Job", "p/Pod"))
	assert.Empty(t, summary.Findings)
	assert.Equal(t, []string{"p/Pod.spec", "p/Pod/{owner}"}, summary.Accepted["p/Pod"].IDs)
	assert.Equal(t, []string{"no-panic/f.go/Reconcile"}, summary.Accepted["no-panic/f.go:7"].IDs)
	assert.NotContains(t, summary.Accepted, "p/Job")
}

func TestAcceptedIDCountsOnlyIfConfirmed(t *testing.T) {
	// Both IDs are candidates in every schedule. Confirmation refutes one always, and the other unless z is created.
	summary := runCampaign(t, newCampaign(checkerFunc(func(request verdict.Request) (verdict.Verdict, error) {
		if request.TargetID == "rare" && !slices.Contains(request.KnownIDs, "rare") {
			return newRuleChecker("z:rare").Check(request)
		}
		return verdict.Verdict{Known: []verdict.KnownFinding{{Pattern: "rare", ID: "rare"}, {Pattern: "refuted", ID: "refuted"}}, Waivers: []string{"w"}}, nil
	}), 1, "rare", "refuted"))
	assert.Contains(t, summary.Accepted, "rare")
	assert.NotContains(t, summary.Accepted, "refuted")
	assert.Equal(t, map[string]int{"w": 501}, summary.WaiverCounts)
}

func TestIsSameBug(t *testing.T) {
	newFinding := func(property, about, source string) verdict.Finding {
		return verdict.Finding{Property: property, ID: verdict.FormatID(property, about), Source: source}
	}
	finding := newFinding("p", "Pod", "a.go:1")
	assert.True(t, isSameBug(finding, newFinding("q", "Pod", "a.go:1")))
	assert.False(t, isSameBug(finding, newFinding("q", "Pod", "a.go:2")))
	assert.False(t, isSameBug(finding, newFinding("p", "Job", "a.go:1")))
}

func minimizeSchedule(t *testing.T, checker verdict.Checker, names ...string) verdict.Counterexample {
	t.Helper()
	original := newSchedule(names...)
	result, err := checker.Check(verdict.Request{Schedule: original, TimeoutPolicy: verdict.LongTimeouts})
	require.NoError(t, err)
	counterexample, err := Minimizer{Replayer: Replayer{Context: t.Context(), Worker: checker}}.Minimize(original, result)
	require.NoError(t, err)
	assert.Equal(t, original, counterexample.Original)
	return counterexample
}

func TestShrinkingKeepsTheID(t *testing.T) {
	// Without c, another finding of the same property occurs too, and comes first.
	counterexample := minimizeSchedule(t, fakeChecker(func(request verdict.Request) ([]string, error) {
		if createsAll(request, "c") {
			return newRuleChecker("ab:p/target")(request)
		}
		return newRuleChecker("a:p/other", "ab:p/target")(request)
	}), "a", "b", "c")
	assert.Equal(t, []string{"p/target"}, counterexample.AllIDs())
	assert.Len(t, counterexample.Schedule.Actions, 2)
	assert.True(t, counterexample.Minimal)
	assert.Zero(t, counterexample.ComputeAttemptCount())
}

func TestCounterexampleListsOnlyTheIDsOfItsBug(t *testing.T) {
	checker := newRuleChecker("ab:target@a.go:1", "ab:same-trigger@a.go:2", "a:smaller-trigger@a.go:1")
	assert.Equal(t, []string{"target", "same-trigger"}, minimizeSchedule(t, checker, "a", "b", "c").AllIDs())

	checker = newRuleChecker("a:target@a.go:1", "a:same-source@a.go:1", "a:other-source@a.go:2")
	assert.Equal(t, []string{"target", "same-source"}, minimizeSchedule(t, checker, "a", "b").AllIDs())
}

func TestFindingThatNeedsLongTimeoutsIsMinimized(t *testing.T) {
	counterexample := minimizeSchedule(t, fakeChecker(func(request verdict.Request) ([]string, error) {
		if request.TimeoutPolicy != verdict.LongTimeouts {
			return nil, nil
		}
		return newRuleChecker("b:p")(request)
	}), "a", "b", "c")
	assert.Len(t, counterexample.Schedule.Actions, 1)
	assert.Equal(t, replayCount, counterexample.ReproducedCount)
}

func TestFlakyFindingIsMinimized(t *testing.T) {
	callCount := -1
	checker := fakeChecker(func(request verdict.Request) ([]string, error) {
		if callCount++; callCount%3 != 0 {
			return nil, nil
		}
		return newRuleChecker("b:p")(request)
	})
	counterexample := minimizeSchedule(t, checker, "a", "b", "c")
	assert.Len(t, counterexample.Schedule.Actions, 1)
	assert.Equal(t, []int{3, 10}, []int{counterexample.ReproducedCount, counterexample.ReplayCount})

	replay, err := Replayer{Context: t.Context(), Worker: checker}.Replay(counterexample.Schedule, counterexample.ComputeAttemptCount(), false)
	require.NoError(t, err)
	assert.NotNil(t, replay.Counterexample)
}

func TestEachInputByteDeterminesOneDraw(t *testing.T) {
	decodeActions := func(input []byte) []schedule.Action {
		return decodeSchedule(t, input, func(t *rapid.T) schedule.Schedule { return letterGenerator.drawBaseline(t, 0) }).Actions
	}
	assert.Len(t, decodeActions(nil), 4, "the empty input encodes a complete schedule")

	input := GenerateSeedCorpus(1)[0].Actions
	original := decodeActions(input)
	input[2] ^= 0x80
	assert.Len(t, slices.DeleteFunc(decodeActions(input), func(action schedule.Action) bool { return action.Target == original[action.ID-1].Target }), 1)
}

func TestFuzzInputIsCheckedWithoutFaultsFirst(t *testing.T) {
	var checked []schedule.Schedule
	replayer := Replayer{Context: t.Context(), Worker: newRuleChecker()}
	last, _, err := replayer.CheckFuzzInput(t, &letterGenerator, FuzzInput{}, func(s schedule.Schedule) { checked = append(checked, s) })
	require.NoError(t, err)
	require.Len(t, checked, 2)
	assert.Empty(t, checked[0].Faults)
	assert.NotEmpty(t, checked[1].Faults)
	assert.Equal(t, checked[1], last)
}

func TestUncheckedAcceptedIDIsNotStale(t *testing.T) {
	triage := NewTriage([]string{"p"})
	triage.recordUnconfirmed(checkResult{Verdict: verdict.Verdict{Known: []verdict.KnownFinding{{Pattern: "p", ID: "p/a"}, {Pattern: "p", ID: "p/b"}}}})
	failingChecker := checkerFunc(func(verdict.Request) (verdict.Verdict, error) { return verdict.Verdict{}, errors.ErrUnsupported })
	accepted, err := triage.confirmAccepted(t.Context(), []verdict.Checker{failingChecker}, time.Unix(1, 0))
	require.NoError(t, err)
	assert.Equal(t, []string{"p/a"}, accepted["p"].IDs)
}
