package harness

import (
	"fmt"

	"github.com/levelcheck/levelcheck/harness/internal/coverage"
	"github.com/levelcheck/levelcheck/harness/internal/search"
	"github.com/levelcheck/levelcheck/harness/internal/verdict"
	"github.com/levelcheck/levelcheck/harness/schedule"
)

// minVacuityScheduleCount is a number of schedules in which any working operator writes at least once.
const minVacuityScheduleCount = 40

// requireNonVacuousSearch fails a test whose operator never succeeds or never writes. If summary covers only a few
// schedules, as that of a small shard does, it first runs more.
func (s *session) requireNonVacuousSearch(summary verdict.Summary) {
	s.tb.Helper()
	s.requireSuccessfulReconcile(summary)
	if !summary.OperatorWrote && summary.ScheduleCount < minVacuityScheduleCount {
		campaign := s.newCampaign(search.NewTriage(s.config.listAcceptedIDs()))
		campaign.Seed, campaign.ScheduleCount, campaign.Workers = s.settings.seed, minVacuityScheduleCount, s.workers[:1]
		campaign.Generator.Samples = nil // The sample schedule has already been checked.
		campaign.ShouldStop = func(summary verdict.Summary) bool { return summary.OperatorWrote }
		if summary = s.runCampaign(campaign, true); summary.DeadlineExceeded && !summary.OperatorWrote {
			s.requireNoError(errTestTimeout)
		}
	}
	if !summary.OperatorWrote && len(summary.Findings) == 0 {
		s.requireNoError(fmt.Errorf("the test is vacuous: in %d schedules the operator never wrote anything; "+
			"check that Setup adds the controller for the kinds in Samples, and that the samples require a write", summary.ScheduleCount))
	}
}

// requireSuccessfulReconcile fails a test in which the reconciles of a sample fail and those of no sample succeed.
// It first confirms that with long timeouts, on schedules that are the same in every shard.
func (s *session) requireSuccessfulReconcile(summary verdict.Summary) {
	s.tb.Helper()
	totals := summary.Coverage
	// A few schedules of a custom workload may never let an object reach quiescence.
	isInconclusive := s.config.hasCustomWorkload && summary.ScheduleCount < minVacuityScheduleCount
	if totals.HasSuccessfulReconcile() || totals.GetReconcileError() == "" && !isInconclusive {
		return
	}
	var confirmed coverage.Totals
	for _, faultFree := range s.listVacuitySchedules() {
		result, err := s.workers[0].Check(verdict.Request{Schedule: faultFree, TimeoutPolicy: verdict.LongTimeouts, KnownIDs: s.config.listAcceptedIDs()})
		s.requireNoError(err)
		if confirmed.Add(result.Coverage); confirmed.HasSuccessfulReconcile() || result.Stalled {
			return
		}
	}
	if message := confirmed.GetReconcileError(); message != "" {
		s.requireNoError(fmt.Errorf("the test is vacuous: no sample ever reconciles successfully, even without faults: %s\n"+
			"give the operator what it lacks, such as an environment variable or a fixture, or add a sample that it accepts; Accept and Ignore do not apply", message))
	}
}

// vacuityBaselineCount is the number of baselines in a search with the default number of schedules.
const vacuityBaselineCount = 30

// listVacuitySchedules returns the sample schedule and each sample alone, or else baselines of the custom workload.
func (s *session) listVacuitySchedules() (schedules []schedule.Schedule) {
	if s.config.hasCustomWorkload {
		for i := range vacuityBaselineCount {
			schedules = append(schedules, s.config.generator.GenerateBaseline(s.settings.seed, i))
		}
		return schedules
	}
	all := s.config.generator.BuildSampleSchedule()
	schedules = append(schedules, all)
	for i := 0; i < len(all.Actions) && len(all.Actions) > 1; i++ {
		schedules = append(schedules, schedule.Schedule{Seed: all.Seed, Actions: all.Actions[i : i+1]})
	}
	return schedules
}
