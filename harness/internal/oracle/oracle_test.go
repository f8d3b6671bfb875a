package oracle

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/harness/internal/sim"
	"github.com/levelcheck/levelcheck/harness/internal/verdict"
	"github.com/levelcheck/levelcheck/harness/schedule"
	"github.com/levelcheck/levelcheck/properties"
)

// fakeExecutor applies every action, and records the plans. In a run with faults, the second action is
// concurrent. A run's note is the result of describe.
type fakeExecutor struct {
	plans    []sim.Plan
	describe func(sim.Plan) string
	err      error
}

func (f *fakeExecutor) Run(plan sim.Plan) (sim.Outcome, error) {
	f.plans = append(f.plans, plan)
	run := &history.History{Steps: []history.Step{{Note: f.describe(plan)}}}
	for i, action := range plan.Schedule.Actions {
		run.AppliedActions = append(run.AppliedActions, history.AppliedAction{Action: action, WasQuiescent: i == 0 || len(plan.Schedule.Faults) == 0})
	}
	return sim.Outcome{History: run}, f.err
}

// sameNote is violated unless some reference has the run's note.
var sameNote = properties.Property{Name: "same-note", Compares: true, Check: func(e *properties.Evidence) []properties.Finding {
	if slices.ContainsFunc(e.References, func(r *properties.Reference) bool { return r.Steps[0].Note == e.Run.Steps[0].Note }) {
		return nil
	}
	return []properties.Finding{{About: "Note.text"}}
}}

func newActions(names ...string) (actions []schedule.Action) {
	for i, name := range names {
		actions = append(actions, schedule.Action{ID: i + 1, Do: schedule.Edit, Target: schedule.Target{Name: name}})
	}
	return actions
}

var faultedRequest = verdict.Request{
	Schedule:      schedule.Schedule{Actions: newActions("a", "b"), Faults: []schedule.Fault{{Kind: "restart"}}},
	TimeoutPolicy: verdict.ShortThenLongTimeouts,
}

func isFaulted(plan sim.Plan) bool { return len(plan.Schedule.Faults) > 0 }

// newChecker returns a checker whose runs differ if differs is true for their plan.
func newChecker(differs func(sim.Plan) bool, checked ...properties.Property) (*Checker, *fakeExecutor) {
	executor := &fakeExecutor{describe: func(plan sim.Plan) string { return fmt.Sprint(differs(plan)) }}
	return &Checker{Rules: Rules{Properties: append(checked, sameNote)}, Executor: executor}, executor
}

func mustCheck(t *testing.T, checker *Checker, request verdict.Request) verdict.Verdict {
	t.Helper()
	result, err := checker.Check(request)
	require.NoError(t, err)
	return result
}

func TestPassingSchedulesShareOneReference(t *testing.T) {
	checker, executor := newChecker(func(sim.Plan) bool { return false })
	for range 3 {
		assert.Empty(t, mustCheck(t, checker, faultedRequest).Violations)
	}
	assert.Len(t, executor.plans, 3+1)
}

func TestViolationIsConfirmedWithLongTimeouts(t *testing.T) {
	checker, _ := newChecker(isFaulted)
	violations := mustCheck(t, checker, faultedRequest).Violations
	require.Len(t, violations, 1)
	assert.Equal(t, "same-note/Note.text", violations[0].ID)

	checker, _ = newChecker(func(plan sim.Plan) bool { return isFaulted(plan) && plan.Timeouts == sim.ShortTimeouts })
	assert.Empty(t, mustCheck(t, checker, faultedRequest).Violations)
}

func TestAnyReferenceCanRefuteAViolation(t *testing.T) {
	for name, explains := range map[string]func(sim.Plan) bool{
		"coalesced":   func(plan sim.Plan) bool { return len(plan.CoalescedActionIDs) > 0 },
		"reordered":   func(plan sim.Plan) bool { return plan.Schedule.Actions[0].ID == 2 },
		"interleaved": func(plan sim.Plan) bool { return plan.Schedule.Actions[1].AfterWriteCount != nil },
		"slow":        func(plan sim.Plan) bool { return plan.Mode == sim.SlowReference },
	} {
		checker, executor := newChecker(func(plan sim.Plan) bool { return isFaulted(plan) || explains(plan) })
		assert.Empty(t, mustCheck(t, checker, faultedRequest).Violations, name)
		assert.True(t, explains(executor.plans[len(executor.plans)-1]), "%s: no reference follows the one that refutes", name)
	}
}

func TestKnownFindingNeedsNoFurtherReferences(t *testing.T) {
	checker, executor := newChecker(isFaulted)
	request := faultedRequest
	request.KnownIDs = []string{"same-note", "same-note/Note"}
	result := mustCheck(t, checker, request)
	assert.Empty(t, result.Violations)
	assert.Equal(t, []verdict.KnownFinding{{Pattern: "same-note/Note", ID: "same-note/Note.text"}}, result.Known)
	assert.Len(t, executor.plans, 2)
}

func TestStrictMakesAnAdvisoryAViolation(t *testing.T) {
	advises := properties.Property{Name: "advises", Check: func(*properties.Evidence) []properties.Finding { return []properties.Finding{{Advisory: true}} }}
	checker, _ := newChecker(func(sim.Plan) bool { return false }, advises)
	result := mustCheck(t, checker, faultedRequest)
	assert.Equal(t, []int{0, 1}, []int{len(result.Violations), len(result.Advisories)})
	checker.Strict = []string{advises.Name}
	result = mustCheck(t, checker, faultedRequest)
	assert.Equal(t, []int{1, 0}, []int{len(result.Violations), len(result.Advisories)})
}

func TestExecutorErrorIsNotAVerdict(t *testing.T) {
	checker, executor := newChecker(isFaulted)
	executor.err = errors.ErrUnsupported
	_, err := checker.Check(faultedRequest)
	assert.ErrorIs(t, err, errors.ErrUnsupported)
}

func TestReferencesVaryOnlyConcurrentActions(t *testing.T) {
	for seed := range 100 {
		wasQuiescent := rapid.SliceOfN(rapid.Bool(), 1, 8).Example(seed)
		actions, run := newActions(strings.Split("abcdefgh"[:len(wasQuiescent)], "")...), &history.History{}
		for i, action := range actions {
			run.AppliedActions = append(run.AppliedActions, history.AppliedAction{Action: action, WasQuiescent: wasQuiescent[i]})
		}
		keys := map[referencePlanKey]bool{}
		for _, reference := range planReferences(run, sim.LongTimeouts) {
			require.False(t, keys[reference.getKey()], "duplicate cache key")
			keys[reference.getKey()] = true
			plan := reference.buildPlan(actions)
			require.Len(t, plan.Schedule.Actions, len(actions))
			for index, action := range plan.Schedule.Actions {
				if wasQuiescent[action.ID-1] {
					require.Nil(t, action.AfterWriteCount)
					require.NotContains(t, plan.CoalescedActionIDs, action.ID-1)
					require.GreaterOrEqual(t, index, action.ID-1, "the action moved forward across quiescence")
				}
			}
		}
	}
}

func TestCacheEvictsTheLeastRecentlyUsedSet(t *testing.T) {
	var cache referenceCache
	getSet := func(i int) *referenceSet {
		set := cache.getSet(newActions(fmt.Sprint(i)))
		set.stepCount = maxCachedSteps / 100
		return set
	}
	first, second := getSet(0), getSet(1)
	for i := range 200 {
		getSet(2 + i)
		require.Same(t, first, getSet(0))
	}
	assert.NotSame(t, second, getSet(1))
	assert.InDelta(t, 100, len(cache.sets), 1)
}
