// Package harness tests that a Kubernetes controller is level-triggered. [Check] runs the
// unmodified controller under generated user actions and faults, and fails the test with a minimal
// counterexample if a property does not hold.
//
// By default, the seed and the number of schedules are fixed. These variables change that:
//
//	LEVELCHECK_SEED     another seed
//	LEVELCHECK_RUNS     another number of schedules
//	LEVELCHECK_TIME     fuzz with a random seed for this long, such as 10m
//	LEVELCHECK_BACKEND  simulated or envtest
//	LEVELCHECK_SHARD    i/n: this machine's share of the schedules, with i from 0
//	LEVELCHECK_WORKERS  the number of worker processes, or 0 to run in the test's process
//	LEVELCHECK_SHRINK   the timeout for shrinking one finding, 2m by default
//	LEVELCHECK_REPORTS  the directory for HTML reports
//
// LEVELCHECK_SAVE_STATE=v1.2.0 saves the cluster state of a release, on which every later run tests an upgrade.
package harness

import (
	"fmt"
	"testing"
	"time"

	"github.com/levelcheck/levelcheck/harness/internal/report"
	"github.com/levelcheck/levelcheck/harness/internal/search"
	"github.com/levelcheck/levelcheck/harness/internal/verdict"
)

// Check replays the test's saved counterexamples, and then searches for a new one. It saves what it
// finds under testdata/levelcheck.
func Check(t *testing.T, cfg Config) {
	t.Helper()
	h := New(t, cfg)
	if h.isDisabled {
		return
	}
	s := newSession(h)
	if campaign := s.prepareCampaign(); len(s.failedIDs) == 0 || h.settings.searchDuration > 0 {
		s.runSearch(campaign)
	}
}

// session is one call of Check or Fuzz. It turns findings into test failures.
type session struct {
	*Harness
	triage *search.Triage
	// failedIDs lists the findings that have failed the test.
	failedIDs []string
}

func newSession(h *Harness) *session {
	return &session{Harness: h, triage: search.NewTriage(h.config.listAcceptedIDs())}
}

// prepareCampaign replays the saved files, and returns a campaign that shrinks and reports each new finding.
func (s *session) prepareCampaign() *search.Campaign {
	s.tb.Helper()
	campaign := s.newCampaign(s.triage)
	campaign.Seed, campaign.ShardIndex, campaign.ShardCount = s.settings.seed, s.settings.shardIndex, s.settings.shardCount
	campaign.ShouldShrink, campaign.ShrinkTimeout = true, s.settings.shrinkTimeout
	campaign.OnFinding = func(c verdict.Counterexample) { s.reportFinding(c, "") }
	// An invalid configuration is reported before the failures that it may cause in saved files.
	s.requireNoError(campaign.CheckSamples())
	s.replaySavedFiles()
	return campaign
}

func (s *session) runSearch(campaign *search.Campaign) {
	s.tb.Helper()
	isTimed := s.settings.searchDuration > 0
	if isTimed {
		s.enableTimedSearch(campaign)
	} else {
		campaign.OnProgress = s.newProgressPrinter(time.Now(), maxProgressInterval, func(summary verdict.Summary) string {
			return report.FormatGateProgress(s.getTestName(), summary)
		})
	}
	summary := s.runCampaign(campaign, false)
	if len(s.failedIDs) == 0 {
		switch {
		case summary.DeadlineExceeded && !isTimed:
			s.requireNoError(fmt.Errorf("only %d of %d schedules ran: %w", summary.ScheduleCount, campaign.ScheduleCount, errTestTimeout))
		case summary.ScheduleCount == 0 && campaign.ScheduleCount == search.Unlimited:
			s.requireNoError(fmt.Errorf("no schedule ran in %s, so this is not a pass; increase LEVELCHECK_TIME or the go test -timeout", s.settings.searchDuration))
		}
		s.requireNonVacuousSearch(summary)
	}
	if !s.tb.Failed() || isTimed {
		s.printSummary(summary)
	}
}

// maxProgressInterval is the longest time between two progress lines.
const maxProgressInterval = 10 * time.Second

// enableTimedSearch makes campaign continue after its findings for LEVELCHECK_TIME, and print its progress.
func (s *session) enableTimedSearch(campaign *search.Campaign) {
	duration := s.settings.searchDuration
	if campaign.EndTime = time.Now().Add(duration); !s.settings.hasExplicitCount {
		campaign.ScheduleCount = search.Unlimited
	}
	s.printText(fmt.Sprintf("levelcheck: fuzzing %s for %s with seed %d\n", s.getTestName(), duration, campaign.Seed))
	campaign.OnProgress = s.newProgressPrinter(time.Time{}, min(maxProgressInterval, duration/4), report.FormatProgress)
}

// newProgressPrinter returns a function that prints a summary once interval has passed since lastPrintTime.
func (s *session) newProgressPrinter(lastPrintTime time.Time, interval time.Duration, format func(verdict.Summary) string) func(verdict.Summary) {
	return func(summary verdict.Summary) {
		if time.Since(lastPrintTime) >= interval {
			lastPrintTime = time.Now()
			s.printText(format(summary))
		}
	}
}

func (s *session) printSummary(summary verdict.Summary) {
	s.tb.Helper()
	finished := report.Search{
		Summary: summary, Seed: s.settings.seed, Properties: s.config.listPropertyNames(), RBAC: s.secrets.Redact(s.config.rbacStatus),
		ShardIndex: s.settings.shardIndex, ShardCount: s.settings.shardCount, AcceptReasons: s.config.acceptReasons, FailedIDs: s.failedIDs,
		CoverageReport: s.buildCoverageReport(summary),
	}
	var err error
	// A read-only cache directory must not fail a search that passed.
	if finished.CoveragePage, err = s.writeCoveragePage(finished); err != nil {
		finished.CoveragePage = "not written: " + err.Error() + "; set LEVELCHECK_REPORTS to a writable directory"
	}
	text := report.FormatSummary(finished) + s.describeBackend()
	s.printText(text)
	s.logStepSummaryError(s.getGitHub().SummarizeSearch("levelcheck: "+s.getTestName(), text, finished.CoverageReport))
	for _, warning := range finished.ListStaleWarnings() {
		s.getGitHub().Warning("levelcheck: "+s.getTestName(), warning)
	}
}
