package oracle

import (
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/levelcheck/levelcheck/harness/internal/sim"
	"github.com/levelcheck/levelcheck/harness/schedule"
	"github.com/levelcheck/levelcheck/properties"
)

// referencePlan describes one way to run a list of actions without faults. Indexes refer to that list.
type referencePlan struct {
	seed     uint32
	mode     sim.Mode
	timeouts sim.TimeoutProfile
	// coalescedIndexes lists the actions that are applied before any reconcile has seen their predecessor.
	coalescedIndexes []int
	// writeCounts maps indexes to the AfterWriteCount of those actions.
	writeCounts map[int]int
	reordering  reordering
}

// reordering moves the action at index forward by distance.
type reordering struct{ index, distance int }

// referencePlanKey is the comparable form of a referencePlan.
type referencePlanKey struct {
	seed       uint32
	mode       sim.Mode
	timeouts   sim.TimeoutProfile
	reordering reordering
	// interleaving is the text of coalescedIndexes and writeCounts.
	interleaving string
}

func (p referencePlan) getKey() referencePlanKey {
	key := referencePlanKey{seed: p.seed, mode: p.mode, timeouts: p.timeouts, reordering: p.reordering}
	if len(p.coalescedIndexes)+len(p.writeCounts) > 0 {
		key.interleaving = fmt.Sprint(p.coalescedIndexes, p.writeCounts)
	}
	return key
}

// deriveSeed returns a seed that differs between plans, and is the same for every run that needs p, so that the
// reference is cached.
func (p referencePlan) deriveSeed() uint32 {
	return crc32.ChecksumIEEE(fmt.Append(nil, p.getKey()))
}

func (p referencePlan) getInterleaving() properties.Interleaving {
	switch {
	case len(p.writeCounts) > 0:
		return properties.Interleaved
	case p.mode == sim.SlowReference || p.reordering.distance > 0:
		return properties.Delayed
	case len(p.coalescedIndexes) > 0:
		return properties.Coalesced
	}
	return properties.Sequential
}

func (p referencePlan) buildPlan(actions []schedule.Action) sim.Plan {
	plan := sim.Plan{Mode: p.mode, Timeouts: p.timeouts}
	for _, i := range p.coalescedIndexes {
		plan.CoalescedActionIDs = append(plan.CoalescedActionIDs, actions[i-1].ID)
	}
	actions = slices.Clone(actions)
	for i, writeCount := range p.writeCounts {
		actions[i].AfterWriteCount = &writeCount
	}
	if r := p.reordering; r.distance > 0 {
		moved := actions[r.index]
		actions = slices.Insert(slices.Delete(actions, r.index, r.index+1), r.index-r.distance, moved)
	}
	plan.Schedule = schedule.Schedule{Seed: p.seed, Actions: actions}
	return plan
}
