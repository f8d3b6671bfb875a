package search

import (
	"cmp"
	"slices"

	"github.com/levelcheck/levelcheck/harness/internal/verdict"
	"github.com/levelcheck/levelcheck/harness/schedule"
	"github.com/levelcheck/levelcheck/harness/workload"
)

// sweepState is a campaign's progress through the sweep and its follow-ups.
type sweepState struct {
	// batches holds the sequences that run after each batch of random schedules.
	batches [][]workload.Sequence
	results []checkResult
	// awaitsFollowUps is true until followUps has been planned. No later batch starts before that.
	awaitsFollowUps      bool
	followUps            []schedule.Schedule
	startedFollowUpCount int
}

// schedulesPerFollowUp bounds the follow-ups to a fraction of the random schedules.
const schedulesPerFollowUp = 5

// planSweep divides the sweep among the batches after the first. Most bugs that need a fault are found in two
// batches, which a sweep that ran first would delay.
func (c *Campaign) planSweep() {
	if c.Generator.derived == nil || c.ScheduleCount == 0 {
		return
	}
	sweep := c.Generator.derived.BuildSweep(c.ScheduleCount, c.Seed)
	laterBatchCount := (c.ScheduleCount - 1) / batchSize
	batches := slices.Chunk(sweep.Sequences, max(batchSize, (len(sweep.Sequences)-1)/max(1, laterBatchCount)+1))
	c.sweep = sweepState{batches: slices.AppendSeq(make([][]workload.Sequence, min(1, laterBatchCount)), batches), awaitsFollowUps: true}
	c.summary.EditableFields, c.summary.UnsweptFields = sweep.EditableFields, sweep.UnsweptFields
}

// planFollowUps reports whether it is the first call. No worker is running, so the result does not depend on their
// number.
func (c *Campaign) planFollowUps() bool {
	if !c.sweep.awaitsFollowUps {
		return false
	}
	followUps := c.Generator.listFollowUps(slices.SortedFunc(slices.Values(c.sweep.results), compareNumbers))
	c.sweep.followUps, c.sweep.awaitsFollowUps = followUps[:min(len(followUps), c.ScheduleCount/schedulesPerFollowUp)], false
	return true
}

func compareNumbers(a, b checkResult) int { return cmp.Compare(a.number, b.number) }

// countSchedulesBefore counts the schedules of the batches before batchIndex, with their parts of the sweep.
func (c *Campaign) countSchedulesBefore(batchIndex int) int {
	count := min(batchIndex*batchSize, c.ScheduleCount)
	for _, sequences := range c.sweep.batches[:min(batchIndex, len(c.sweep.batches))] {
		count += len(sequences)
	}
	return count
}

func (c *Campaign) runSweepBatch(worker verdict.Checker, batchIndex int) {
	if batchIndex >= len(c.sweep.batches) {
		return
	}
	sequences := c.sweep.batches[batchIndex]
	for i, sequence := range sequences {
		request := verdict.Request{Schedule: newFaultFreeSchedule(sequence.Actions), TimeoutPolicy: verdict.ShortThenLongTimeouts, CollectSites: true}
		if sequence.SetsDuration {
			request.TimeoutPolicy = verdict.LongTimeouts
		}
		c.runSweepRequest(worker, request, c.countSchedulesBefore(batchIndex+1)-len(sequences)+i+1)
	}
}

func (c *Campaign) runFollowUp(worker verdict.Checker, index int) {
	request := verdict.Request{Schedule: c.sweep.followUps[index], TimeoutPolicy: verdict.ShortThenLongTimeouts}
	c.runSweepRequest(worker, request, c.countSchedulesBefore(len(c.sweep.batches))+index+1)
}

func (c *Campaign) runSweepRequest(worker verdict.Checker, request verdict.Request, number int) {
	var isDue bool
	if request.KnownIDs, isDue = c.startSchedule(number); isDue {
		result, err := runRequest(worker, request)
		c.recordResult(checkResult{Verdict: result, request: request, number: number, isFromSweep: true, err: err})
	}
}
