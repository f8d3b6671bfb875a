package oracle

import (
	"maps"
	"slices"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/harness/internal/sim"
	"github.com/levelcheck/levelcheck/harness/schedule"
)

// ReferenceSeed is the seed of the first reference. A schedule with this seed, no fault and no concurrent
// action is its own reference, which saves one run for the schedules with the same actions.
const ReferenceSeed = 101

const (
	sequentialPlanCount = 2
	// extraSeedCount makes it improbable that all references agree on a random choice between two values.
	extraSeedCount = 20
	// With long timeouts, every subset of up to maxSubsetSize concurrent actions is coalesced, and every
	// contiguous range of up to maxRangeSize.
	maxSubsetSize, maxRangeSize = 6, 12
	// maxFixedWriteCount bounds the AfterWriteCount values that are tried regardless of the run.
	maxFixedWriteCount = 4
)

// referencePlanner lists the references for one run. It is pure.
type referencePlanner struct {
	run *history.History
	// concurrentActionIndexes lists the actions that were applied before the run was quiescent.
	concurrentActionIndexes []int
	isExhaustive            bool
}

// planReferences returns the references to compare run with, ordered by how likely each explains a
// difference. Wherever run was quiescent between two actions, every reference is too.
func planReferences(run *history.History, timeouts sim.TimeoutProfile) []referencePlan {
	planner := referencePlanner{run: run, isExhaustive: timeouts == sim.LongTimeouts}
	for i, applied := range run.AppliedActions {
		if i > 0 && !applied.WasQuiescent {
			planner.concurrentActionIndexes = append(planner.concurrentActionIndexes, i)
		}
	}
	// Only the first plan of each group is worth the run's own timeouts.
	selectTimeouts := func(index int) sim.TimeoutProfile {
		if index == 0 {
			return timeouts
		}
		return sim.ShortTimeouts
	}
	plans := listSequentialPlans(timeouts)
	for i, subset := range planner.listSubsets() {
		plans = append(plans, referencePlan{timeouts: selectTimeouts(i), coalescedIndexes: subset})
	}
	for _, r := range planner.listReorderings() {
		plans = append(plans, referencePlan{reordering: r})
	}
	for i, writeCounts := range planner.listInterleavings() {
		plans = append(plans, referencePlan{timeouts: selectTimeouts(i), writeCounts: writeCounts})
	}
	plans = append(plans, referencePlan{mode: sim.SlowReference})
	for _, writeCounts := range planner.listMatchingInterleavings() {
		plans = append(plans, referencePlan{mode: sim.TimerReference, writeCounts: writeCounts})
	}
	for i := sequentialPlanCount; i < len(plans); i++ {
		plans[i].seed = plans[i].deriveSeed()
	}
	for i := 0; planner.isExhaustive && i < extraSeedCount; i++ {
		plans = append(plans, referencePlan{seed: getReferenceSeed(sequentialPlanCount + i)})
	}
	return plans
}

// listSequentialPlans returns the first two references of every run. They reach quiescence after each action.
func listSequentialPlans(timeouts sim.TimeoutProfile) []referencePlan {
	return []referencePlan{{seed: getReferenceSeed(0), timeouts: timeouts}, {seed: getReferenceSeed(1), timeouts: timeouts}}
}

func getReferenceSeed(index int) uint32 { return ReferenceSeed + 7*uint32(index) }

// listSubsets returns concurrentActionIndexes, and then its proper subsets.
func (p referencePlanner) listSubsets() (subsets [][]int) {
	indexes, count := p.concurrentActionIndexes, len(p.concurrentActionIndexes)
	if count > 0 {
		subsets = append(subsets, indexes)
	}
	if p.isExhaustive && count <= maxSubsetSize {
		for mask := 1; mask < 1<<count-1; mask++ {
			subsets = append(subsets, slices.DeleteFunc(slices.Clone(indexes), func(index int) bool { return mask>>slices.Index(indexes, index)&1 == 0 }))
		}
		return subsets
	}
	for length := 1; length < count && (length == 1 || p.isExhaustive && count <= maxRangeSize); length++ {
		for start := 0; start+length <= count; start++ {
			subsets = append(subsets, indexes[start:start+length])
		}
	}
	return subsets
}

// listReorderings returns the other orders in which an operator may have observed the actions: each kind
// has its own cache, and each object its own entry in the work queue.
func (p referencePlanner) listReorderings() (reorderings []reordering) {
	applied := p.run.AppliedActions
	for i := range applied {
		for j := i - 1; j >= 0 && !applied[j+1].WasQuiescent && areIndependent(applied[j].Action, applied[i].Action); j-- {
			reorderings = append(reorderings, reordering{index: i, distance: i - j})
		}
	}
	return reorderings
}

// areIndependent reports whether a and b change different objects. Drift and Disrupt change a descendant of
// their target.
func areIndependent(a, b schedule.Action) bool {
	if changesDescendant(b) {
		a, b = b, a
	}
	return a.Target != b.Target || changesDescendant(a) && b.Do != schedule.Create && b.Do != schedule.Delete
}

func changesDescendant(action schedule.Action) bool {
	return action.Do == schedule.Drift || action.Do == schedule.Disrupt
}

// countStepsBefore returns a function that counts the operator steps that satisfy matches between the
// action at an index and its predecessor.
func (p referencePlanner) countStepsBefore(matches func(*history.Step) bool) func(index int) int {
	countByActionID := map[int]int{}
	for i := range p.run.Steps {
		if step := &p.run.Steps[i]; step.Actor.Role == history.Operator && matches(step) {
			countByActionID[step.Action]++
		}
	}
	return func(index int) int { return countByActionID[p.run.AppliedActions[index-1].Action.ID] }
}

// listMatchingInterleavings applies the concurrent actions after as many writes as the run had sent. A
// fault may have delayed the operator at any point of work that spans timers.
func (p referencePlanner) listMatchingInterleavings() (interleavings []map[int]int) {
	countWrites := p.countStepsBefore(func(step *history.Step) bool { return step.Call.IsWrite() && !history.IsEventOrLease(step.Call.Key) })
	combined := map[int]int{}
	for _, index := range p.concurrentActionIndexes {
		if combined[index] = countWrites(index); p.isExhaustive && len(p.concurrentActionIndexes) > 1 {
			interleavings = append(interleavings, map[int]int{index: combined[index]})
		}
	}
	if len(combined) > 0 {
		interleavings = append(interleavings, combined)
	}
	return interleavings
}

// listInterleavings applies the concurrent actions between the operator's writes: as the schedule specifies,
// as it happened in the run, and after each fixed number of writes.
func (p referencePlanner) listInterleavings() (interleavings []map[int]int) {
	addInterleaving := func(indexes []int, getWriteCount func(index int) *int) {
		writeCounts := map[int]int{}
		for _, index := range indexes {
			if count := getWriteCount(index); count != nil {
				writeCounts[index] = *count
			}
		}
		if len(writeCounts) > 0 && !slices.ContainsFunc(interleavings, func(other map[int]int) bool { return maps.Equal(other, writeCounts) }) {
			interleavings = append(interleavings, writeCounts)
		}
	}
	indexes := p.concurrentActionIndexes
	addInterleaving(indexes, func(index int) *int { return p.run.AppliedActions[index].Action.AfterWriteCount })
	countCommits := p.countStepsBefore(func(step *history.Step) bool {
		return len(step.Changes) > 0 && !history.IsEventOrLease(step.Changes[0].Key)
	})
	strategies := []func(int) *int{func(index int) *int { return new(countCommits(index)) }}
	for count := range maxFixedWriteCount {
		strategies = append(strategies, func(int) *int { return &count })
	}
	for _, strategy := range strategies {
		addInterleaving(indexes, strategy)
		for i := 0; p.isExhaustive && i < len(indexes); i++ {
			addInterleaving(indexes[i:i+1], strategy)
		}
	}
	return interleavings
}
