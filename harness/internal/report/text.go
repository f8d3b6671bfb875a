// Package report formats search results as text, as HTML and for GitHub Actions.
package report

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/levelcheck/levelcheck/harness/internal/verdict"
	"github.com/levelcheck/levelcheck/internal/plural"
)

// Failure is a counterexample and the information that is needed to replay it.
type Failure struct {
	verdict.Counterexample
	// ReplayCommand is the shell command that replays the counterexample.
	TestName, ReplayCommand string
	// SavedPath is the path of the YAML file, and ReportPath is the path of the HTML report.
	SavedPath, ReportPath string
	// Origin says which schedule of which search failed. It is empty for a replay.
	Origin string
}

// FormatText returns the text report of failure.
func FormatText(failure Failure) string {
	lines := []string{failure.Property + ": " + truncateMiddle(failure.Message, maxMessageLength)}
	if failure.Source != "" {
		lines = append(lines, "at "+makeModuleRelative(failure.Source))
	}
	if failure.Trace != nil && len(failure.Trace.Lines) > 0 {
		lines = append(append(lines, ""), formatSteps(failure.Trace.Lines, failure.Message)...)
	}
	if failure.Trace != nil && len(failure.Trace.Logs) > 0 {
		lines = append(append(lines, "", "the operator's last log lines:"), formatLastLogLines(failure.Trace.Logs)...)
	}
	lines = append(lines, "")
	for _, n := range listNotes(failure) {
		lines = append(lines, n.String())
	}
	if failure.ReportPath != "" {
		lines = append(lines, "report: "+failure.ReportPath)
	}
	return EscapeOutput(lines...)
}

const (
	maxMessageLength = 600
	maxLogLineLength = 200
	maxLogLineCount  = 10
)

// note is a labeled line below the trace.
type note struct{ Label, Text string }

func (n note) String() string { return strings.TrimPrefix(n.Label+": "+n.Text, ": ") }

func listNotes(failure Failure) []note {
	notes := []note{
		{"usual fix", failure.Fix},
		{"if this is intended, add to the Config", failure.Hint},
		{"to accept it for now, add to the Config", formatAcceptHint(failure.Counterexample)},
		{"", failure.Origin},
		{"", describeShrinking(failure.Counterexample)},
	}
	if failure.SavedPath != "" {
		notes = append(notes, note{"replay", fmt.Sprintf("%s (saved as %s)", failure.ReplayCommand, failure.SavedPath)})
	}
	return slices.DeleteFunc(notes, func(n note) bool { return n.Text == "" })
}

// formatAcceptHint returns the Config.Accept field with which counterexample passes.
func formatAcceptHint(counterexample verdict.Counterexample) string {
	var entries []string
	for _, id := range counterexample.AllIDs() {
		if strings.HasPrefix(id, verdict.Inconclusive) {
			return "" // An inconclusive run cannot be accepted.
		}
		entries = append(entries, strconv.Quote(id)+`: "reason"`)
	}
	return "Accept: map[string]string{" + strings.Join(entries, ", ") + "}"
}

func describeShrinking(counterexample verdict.Counterexample) string {
	var parts []string
	if original, shrunk := counterexample.Original, counterexample.Schedule; counterexample.Minimal || counterexample.ShrinkTimedOut {
		parts = append(parts, fmt.Sprintf("shrunk from %s and %s to %d and %d",
			plural.FormatCount(len(original.Actions), "action"), plural.FormatCount(len(original.Faults), "fault"), len(shrunk.Actions), len(shrunk.Faults)))
	}
	if counterexample.ShrinkTimedOut {
		parts = append(parts, "shrinking timed out (LEVELCHECK_SHRINK), so the schedule may not be minimal")
	}
	if counterexample.ReplayCount > 0 {
		parts = append(parts, fmt.Sprintf("reproduced %d of %d", counterexample.ReproducedCount, counterexample.ReplayCount))
	}
	if counterexample.ReproducedCount < counterexample.ReplayCount {
		parts = append(parts, "the operator is nondeterministic, for example through map iteration order")
	}
	return strings.Join(parts, "; ")
}

var quotedKeyPattern = regexp.MustCompile(` "(\w+)"=`)

// formatLastLogLines returns the last maxLogLineCount distinct lines of logs, with their repeat counts.
func formatLastLogLines(logs []string) (lines []string) {
	countByText := map[string]int{}
	for _, text := range logs {
		countByText[text]++
	}
	for _, text := range slices.Backward(logs) {
		if countByText[text] == 0 || len(lines) == maxLogLineCount {
			continue
		}
		line := "  | " + truncateMiddle(quotedKeyPattern.ReplaceAllString(text, " $1="), maxLogLineLength)
		if countByText[text] > 1 {
			line += fmt.Sprintf(" (%d times)", countByText[text])
		}
		lines, countByText[text] = append(lines, line), 0
	}
	slices.Reverse(lines)
	return lines
}
