package report_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/levelcheck/levelcheck/harness/internal/report"
	"github.com/levelcheck/levelcheck/harness/internal/verdict"
)

func TestSummaryListsWaiversAndAcceptedCauses(t *testing.T) {
	search := report.Search{
		Seed: 1, Properties: []string{"p", "q"}, RBAC: "checked against config/rbac",
		AcceptReasons: map[string]string{"p/Pod": "short ID", "q/Job.spec": "full ID", "q/Secret": "fixed"},
		Summary: verdict.Summary{
			ScheduleCount: 3, WaiverCounts: map[string]int{"lost-event": 2, "readoption": 1},
			Accepted: map[string]verdict.AcceptedMatches{
				"p/Pod":      {ScheduleCount: 2, IDs: []string{"p/Pod.spec", "p/Pod/{owner}"}},
				"q/Job.spec": {ScheduleCount: 1, IDs: []string{"q/Job.spec"}},
			},
		},
	}
	assert.Equal(t, `levelcheck: 3 schedules passed in 0s (0 with faults, seed 1)
  faults fired: none
  properties: p, q
  rbac: checked against config/rbac
  waivers, with the number of schedules: lost-event 2, readoption 1
  coverage: nothing was reached
  accepted: p/Pod, in 2 schedules (short ID)
    matched: p/Pod.spec
    matched: p/Pod/{owner}
  accepted: q/Job.spec, in 1 schedule (full ID)
  accepted, but it no longer occurs: q/Secret; remove it from Config.Accept
`, report.FormatSummary(search))
}

func TestGateProgressEstimatesRemainingTime(t *testing.T) {
	summary := verdict.Summary{ScheduleCount: 80, SweepCount: 20, PlannedCount: 400, Elapsed: 10 * time.Second}
	assert.Equal(t, "levelcheck: TestChaos: 100 of 400 schedules in 10s, about 30s left\n", report.FormatGateProgress("TestChaos", summary))
}
