package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/levelcheck/levelcheck/harness/internal/coverage"
	"github.com/levelcheck/levelcheck/harness/internal/verdict"
	"github.com/levelcheck/levelcheck/internal/plural"
)

// Search is a finished search and its settings.
type Search struct {
	verdict.Summary
	Seed       uint64
	Properties []string
	// RBAC names the files of the operator's roles, or says why they were not checked. It may be empty.
	RBAC string
	// ShardIndex is this search's share of ShardCount.
	ShardIndex, ShardCount int
	// AcceptReasons is Config.Accept.
	AcceptReasons map[string]string
	// FailedIDs lists the findings that have failed the test, including those of saved files.
	FailedIDs []string
	// CoverageReport is built from Summary.Coverage. CoveragePage is the path of its HTML page, or says why there is none.
	CoverageReport coverage.Report
	CoveragePage   string
}

// formatOutcome returns, for example, "300 schedules passed in 2s (270 with faults, seed 1)".
func formatOutcome(s Search) string {
	outcome, shard := "passed", ""
	if len(s.FailedIDs) > 0 {
		outcome = "checked"
	}
	if s.ShardCount > 1 {
		shard = fmt.Sprintf(", shard %d/%d", s.ShardIndex, s.ShardCount)
	}
	return fmt.Sprintf("%s %s in %s (%d with faults, seed %d%s)",
		plural.FormatCount(s.ScheduleCount, "schedule"), outcome, s.Elapsed.Round(time.Millisecond), s.FaultedCount, s.Seed, shard)
}

// FormatSummary returns the text that follows a search.
func FormatSummary(s Search) string {
	lines := []string{"levelcheck: " + formatOutcome(s)}
	if sweep := s.DescribeSweep(); sweep != "" {
		lines = append(lines, "  sweep: "+sweep)
	}
	lines = append(lines, "  faults fired: "+cmp.Or(formatCounts(s.FiredFaults), "none"), "  properties: "+strings.Join(s.Properties, ", "))
	if s.RBAC != "" {
		lines = append(lines, "  rbac: "+s.RBAC)
	}
	if len(s.WaiverCounts) > 0 {
		lines = append(lines, "  waivers, with the number of schedules: "+formatCounts(s.WaiverCounts))
	}
	lines = append(lines, listCoverageLines(s)...)
	if s.DeadlineExceeded {
		lines = append(lines, "  stopped shortly before the go test -timeout; pass -timeout 0 to use all of LEVELCHECK_TIME")
	}
	for _, id := range s.FailedIDs {
		lines = append(lines, "  FAILED: "+id)
	}
	for _, advisory := range s.Advisories {
		lines = append(lines, "  advisory: "+advisory.Property+": "+truncateMiddle(advisory.Message, maxMessageLength))
	}
	for _, pattern := range slices.Sorted(maps.Keys(s.AcceptReasons)) {
		matches, hasOccurred := s.Accepted[pattern]
		if hasOccurred {
			lines = append(lines, fmt.Sprintf("  accepted: %s, in %s (%s)", pattern, plural.FormatCount(matches.ScheduleCount, "schedule"), s.AcceptReasons[pattern]))
		} else if s.ShardCount > 1 {
			lines = append(lines, "  accepted, and not seen in this shard: "+pattern)
		}
		if !slices.Equal(matches.IDs, []string{pattern}) {
			for _, id := range matches.IDs {
				lines = append(lines, "    matched: "+id)
			}
		}
	}
	for _, warning := range s.ListStaleWarnings() {
		lines = append(lines, "  "+warning)
	}
	return EscapeOutput(lines...)
}

// ListStaleWarnings describes the entries of Config.Accept that covered no confirmed violation. It returns
// nothing for one shard of several, because another shard may need the entry.
func (s Search) ListStaleWarnings() (warnings []string) {
	for _, pattern := range slices.Sorted(maps.Keys(s.AcceptReasons)) {
		if _, hasOccurred := s.Accepted[pattern]; !hasOccurred && s.ShardCount <= 1 {
			warnings = append(warnings, "accepted, but it no longer occurs: "+pattern+"; remove it from Config.Accept")
		}
	}
	return warnings
}

// FormatProgress returns one line about a running search.
func FormatProgress(s verdict.Summary) string {
	faultCount := 0
	for _, count := range s.FiredFaults {
		faultCount += count
	}
	return fmt.Sprintf("levelcheck: %s: %s (%.0f/s), %s fired, %s\n", s.Elapsed.Round(time.Second), plural.FormatCount(s.ScheduleCount, "schedule"),
		float64(s.ScheduleCount)/s.Elapsed.Seconds(), plural.FormatCount(faultCount, "fault"), plural.FormatCount(len(s.Findings), "finding"))
}

// FormatGateProgress returns a line about a running search of a fixed size, with an estimate of the remaining time.
func FormatGateProgress(testName string, s verdict.Summary) string {
	doneCount := max(s.ScheduleCount+s.SweepCount, 1)
	totalCount := max(s.PlannedCount, doneCount)
	remaining := s.Elapsed / time.Duration(doneCount) * time.Duration(totalCount-doneCount)
	return fmt.Sprintf("levelcheck: %s: %d of %d schedules in %s, about %s left\n", testName, doneCount, totalCount, s.Elapsed.Round(time.Second), remaining.Round(time.Second))
}

// formatCounts returns, for example, "conflict 3, restart 1".
func formatCounts(counts map[string]int) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, name+" "+strconv.Itoa(counts[name]))
	}
	return strings.Join(parts, ", ")
}
