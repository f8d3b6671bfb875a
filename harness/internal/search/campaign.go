// Package search generates schedules, runs them on workers, and minimizes and replays those that fail.
package search

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"pgregory.net/rapid"

	"github.com/levelcheck/levelcheck/faults"
	"github.com/levelcheck/levelcheck/harness/internal/coverage"
	"github.com/levelcheck/levelcheck/harness/internal/verdict"
	"github.com/levelcheck/levelcheck/harness/schedule"
)

// Campaign distributes the schedules of one search over workers. Its first finding depends on Seed, and
// not on the number of workers.
type Campaign struct {
	Generator Generator
	Triage    *Triage
	Workers   []verdict.Checker
	// Context ends the campaign early when it is done.
	Context context.Context
	Seed    uint64
	// ScheduleCount is the number of random schedules in all shards. It also sets the budget of the sweep.
	ScheduleCount int
	// ShardIndex selects this campaign's share of ShardCount, which may be 0 for one shard.
	ShardIndex, ShardCount int
	// EndTime, if not zero, makes the campaign continue after a finding, until that time.
	EndTime time.Time
	// ShouldShrink makes it minimize and trace each finding, within ShrinkTimeout.
	ShouldShrink  bool
	ShrinkTimeout time.Duration
	// OnProgress, if not nil, receives the summary after each schedule but the sample schedule.
	OnProgress func(verdict.Summary)
	// ShouldStop, if not nil, ends the campaign early, as a success.
	ShouldStop func(verdict.Summary) bool
	// OnFinding, if not nil, receives each new finding.
	OnFinding func(verdict.Counterexample)

	startTime                    time.Time
	hasCheckedSamples, isStopped bool
	// sampleMatches lists the known findings of the first check of the sample schedule.
	sampleMatches []verdict.KnownFinding
	// mutex guards Triage and the fields below while workers run.
	mutex   sync.Mutex
	summary verdict.Summary
	sweep   sweepState
	// startedBatchCount counts the batches of this shard.
	startedBatchCount int
	// failures lists the failed checks that have not been reported yet.
	failures []checkResult
}

// Unlimited is the ScheduleCount of a campaign that only EndTime bounds.
const Unlimited = math.MaxInt

// restartsInNewProcess reports whether the baseline of a batch gets a restart in a new process, which costs as much
// as many schedules. It selects the batches 2, 8, 26, 80 and so on, which Generator.Workload draws, and whose objects
// usually survive.
func restartsInNewProcess(batchIndex int) bool {
	selectedIndex := 2
	for selectedIndex < batchIndex {
		selectedIndex = 3*selectedIndex + 2
	}
	return selectedIndex == batchIndex
}

// checkResult is the verdict or the error for one schedule.
type checkResult struct {
	verdict.Verdict
	request verdict.Request
	// number counts the schedules of the random search and of the sweep from 1. It is 0 for the sample schedule.
	number      int
	isFromSweep bool
	err         error
	// countedMatches lists the known findings of an earlier check of the same schedule.
	countedMatches []verdict.KnownFinding
}

func isExpired(deadline time.Time) bool { return !deadline.IsZero() && time.Now().After(deadline) }

// CheckSamples checks the sample schedule, unless it already has. It returns an error if the cluster
// rejects a sample, and leaves any violation for Run to report.
func (c *Campaign) CheckSamples() error {
	if c.hasCheckedSamples {
		return nil
	}
	c.hasCheckedSamples, c.startTime = true, time.Now()
	c.summary = verdict.Summary{GeneratedFaults: map[string]int{}, FiredFaults: map[string]int{}, WaiverCounts: map[string]int{}}
	request := verdict.Request{
		Schedule: c.Generator.BuildSampleSchedule(), TimeoutPolicy: verdict.ShortThenLongTimeouts,
		KnownIDs: c.Triage.ListKnownIDs(), TakeInventory: c.Generator.Workload == nil,
	}
	result, err := runRequest(c.Workers[0], request)
	for i, sample := range c.Generator.Samples {
		if reason, isRejected := result.RejectedActions[i+1]; isRejected {
			return fmt.Errorf("Config.Samples: %s: the cluster rejects it: %s", sample.Source, reason)
		}
	}
	c.Generator.setInventory(result.Inventory)
	c.sampleMatches = result.Known
	c.recordResult(checkResult{Verdict: result, request: request, err: err})
	// In a later schedule, the address may come from a generated value.
	if missing := c.summary.Coverage.ListMissingHandlers(); len(missing) > 0 {
		return fmt.Errorf("a call of the operator fails: %s", missing[0])
	}
	// Every other schedule would take seconds to report the same stall.
	c.isStopped, c.summary.Elapsed = len(c.failures) > 0 && result.Stalled, time.Since(c.startTime)
	if c.summary.DeadlineExceeded {
		return nil
	}
	return err
}

// Run checks the sample schedule and then the generated ones. An error is an error in the test's
// configuration, or a feature that levelcheck lacks.
func (c *Campaign) Run() (verdict.Summary, error) {
	err := c.CheckSamples()
	if c.startTime = time.Now().Add(-c.summary.Elapsed); err == nil {
		err = c.reportFailures()
	}
	if err == nil && !c.isStopped {
		c.planSweep()
		c.updatePlannedCount()
	}
	for err == nil && !c.isStopped {
		var group sync.WaitGroup
		for _, worker := range c.Workers {
			group.Go(func() {
				for task := c.claimTask(); task != nil; task = c.claimTask() {
					task(worker)
				}
			})
		}
		group.Wait()
		c.isStopped = len(c.failures) == 0 && !c.planFollowUps()
		c.updatePlannedCount()
		err = c.reportFailures()
	}
	if err == nil && c.acceptsFindings() {
		err = c.checkSampleRestart()
	}
	c.summary.Elapsed = time.Since(c.startTime)
	if err == nil && c.acceptsFindings() {
		c.summary.Advisories, err = c.Triage.confirmAdvisories(c.Context, c.Workers[0], c.computeConfirmationDeadline())
	}
	if err == nil {
		c.summary.Accepted, err = c.Triage.confirmAccepted(c.Context, c.Workers, c.computeConfirmationDeadline())
	}
	return c.summary, err
}

// acceptsFindings reports whether the campaign would report another finding.
func (c *Campaign) acceptsFindings() bool { return len(c.summary.Findings) == 0 || !c.EndTime.IsZero() }

// checkSampleRestart checks the sample schedule with a restart in a new process. It is the last check of every
// campaign, even after EndTime, because it costs as much as many schedules and would delay the usual findings.
func (c *Campaign) checkSampleRestart() error {
	if len(c.Generator.Samples) == 0 || c.summary.DeadlineExceeded {
		return nil
	}
	request := verdict.Request{
		Schedule: c.Generator.BuildSampleSchedule(), TimeoutPolicy: verdict.ShortThenLongTimeouts,
		KnownIDs: c.Triage.ListKnownIDs(), RestartInNewProcess: true,
	}
	result, err := runRequest(c.Workers[0], request)
	// CheckSamples has counted this schedule's waivers and coverage.
	result.Waivers, result.Coverage = nil, coverage.Record{}
	c.recordResult(checkResult{Verdict: result, request: request, err: err, countedMatches: c.sampleMatches})
	return c.reportFailures()
}

// minConfirmationTimeout suffices for a small operator on a loaded machine.
const minConfirmationTimeout = 30 * time.Second

// computeConfirmationDeadline bounds a phase that affects only the summary to a quarter of the search's time.
func (c *Campaign) computeConfirmationDeadline() time.Time {
	return time.Now().Add(max(minConfirmationTimeout, c.summary.Elapsed/4))
}

// updatePlannedCount sets the summary's PlannedCount, if ScheduleCount limits the campaign.
func (c *Campaign) updatePlannedCount() {
	if c.ScheduleCount != Unlimited {
		c.summary.PlannedCount = c.countSchedulesBefore(c.ScheduleCount/batchSize+1)/max(c.ShardCount, 1) + len(c.sweep.followUps)
	}
}

// shouldStop reports whether the campaign ends before ScheduleCount.
func (c *Campaign) shouldStop() bool {
	return isExpired(c.EndTime) || c.ShouldStop != nil && c.ShouldStop(c.summary)
}

// claimTask returns the next work for a worker, or nil if there is none until all workers are idle.
func (c *Campaign) claimTask() func(verdict.Checker) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.shouldStop() || len(c.failures) > 0 || c.summary.DeadlineExceeded {
		return nil
	}
	if index := c.sweep.startedFollowUpCount; index < len(c.sweep.followUps) {
		c.sweep.startedFollowUpCount++
		return func(worker verdict.Checker) { c.runFollowUp(worker, index) }
	}
	batchIndex := c.ShardIndex + c.startedBatchCount*max(c.ShardCount, 1)
	if batchIndex*batchSize >= c.ScheduleCount || batchIndex >= len(c.sweep.batches) && c.sweep.awaitsFollowUps {
		return nil
	}
	c.startedBatchCount++
	return func(worker verdict.Checker) {
		c.runBatch(worker, batchIndex)
		c.runSweepBatch(worker, batchIndex)
	}
}

// runBatch checks a batch of random schedules.
func (c *Campaign) runBatch(worker verdict.Checker, batchIndex int) {
	number := c.countSchedulesBefore(batchIndex)
	if batchIndex >= len(c.sweep.batches) {
		number += len(c.sweep.followUps)
	}
	baseline := c.Generator.GenerateBaseline(c.Seed, batchIndex)
	var sites []faults.Site
	for i := range min(batchSize, c.ScheduleCount-batchIndex*batchSize) {
		number++
		knownIDs, ok := c.startSchedule(number)
		if !ok {
			return
		}
		request := verdict.Request{Schedule: baseline, TimeoutPolicy: verdict.ShortThenLongTimeouts, KnownIDs: knownIDs, CollectSites: i == 0}
		if i == 0 {
			request.RestartInNewProcess = restartsInNewProcess(batchIndex) || batchIndex == 0 && len(c.Generator.Samples) == 0
		} else {
			request.Schedule = generateSchedule(c.Seed, batchIndex, i, func(t *rapid.T) schedule.Schedule { return c.Generator.drawFaulted(t, baseline, sites) })
		}
		// Short timeouts miss a bug that only a late timer triggers.
		if i == batchSize-1 {
			request.TimeoutPolicy = verdict.LongTimeouts
		}
		result, err := runRequest(worker, request)
		if i == 0 {
			sites = result.Sites
		}
		c.recordResult(checkResult{Verdict: result, request: request, number: number, err: err})
	}
}

// startSchedule reports whether the schedule with this number must still be checked, and returns the known IDs.
func (c *Campaign) startSchedule(number int) (knownIDs []string, ok bool) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	// A timed campaign completes its batches after a failure, unless each schedule may take seconds.
	endsBatch := func(failure checkResult) bool {
		return failure.number < number && (c.EndTime.IsZero() || failure.err != nil || failure.Stalled)
	}
	if c.shouldStop() || slices.ContainsFunc(c.failures, endsBatch) {
		return nil, false
	}
	c.summary.DeadlineExceeded = c.Context.Err() != nil
	return c.Triage.ListKnownIDs(), !c.summary.DeadlineExceeded
}

func (c *Campaign) recordResult(result checkResult) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	summary := &c.summary
	if result.err != nil && c.Context.Err() != nil {
		summary.DeadlineExceeded = true
		return
	}
	if result.err != nil || len(result.Violations) > 0 {
		c.failures = append(c.failures, result)
	}
	if result.err != nil {
		return
	}
	c.Triage.recordUnconfirmed(result)
	summary.AddVerdict(result.Verdict)
	if result.isFromSweep {
		summary.SweepCount++
		c.sweep.results = append(c.sweep.results, checkResult{Verdict: verdict.Verdict{Sites: result.Sites}, request: result.request, number: result.number})
	}
	if result.number == 0 {
		return
	}
	if !result.isFromSweep {
		summary.AddGenerated(result.request.Schedule, result.FiredFaults)
	}
	if summary.Elapsed = time.Since(c.startTime); c.OnProgress != nil {
		c.OnProgress(*summary)
	}
}

// reportFailures reports the first new violation or, in a timed campaign, all of them. No worker is running.
func (c *Campaign) reportFailures() error {
	// Every earlier batch is complete, so the first failure is the same for any number of workers.
	failures := slices.SortedFunc(slices.Values(c.failures), compareNumbers)
	c.failures = nil
	for _, failure := range failures {
		if failure.err != nil {
			return failure.err
		}
		for {
			if failure.Verdict = removeKnown(failure.Verdict, c.Triage.ListKnownIDs()); len(failure.Violations) == 0 {
				break
			}
			if err := c.reportFirstViolation(failure); err != nil || c.EndTime.IsZero() {
				c.isStopped = true
				return err
			}
		}
	}
	return nil
}

func (c *Campaign) reportFirstViolation(failure checkResult) (err error) {
	counterexample := newCounterexample(failure.request.Schedule, failure.Verdict, failure.Violations[0])
	if c.ShouldShrink {
		replayer := Replayer{Worker: c.Workers[0], KnownIDs: c.Triage.ListKnownIDs(), Context: c.Context}
		minimizer := Minimizer{Replayer: replayer, Faults: c.Generator.Faults, Timeout: c.ShrinkTimeout}
		if counterexample, err = minimizer.Minimize(failure.request.Schedule, failure.Verdict); err != nil {
			return err
		}
	}
	counterexample.SchedulesUntilFailure = cmp.Or(failure.number, c.summary.ScheduleCount+c.summary.SweepCount+1)
	counterexample.IsFromSamples = failure.number == 0
	if c.Triage.RecordFinding(counterexample) {
		if c.summary.Findings = append(c.summary.Findings, counterexample); c.OnFinding != nil {
			c.OnFinding(counterexample)
		}
	}
	return nil
}
