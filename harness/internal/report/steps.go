package report

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/harness/internal/trace"
	"github.com/levelcheck/levelcheck/internal/plural"
)

const (
	// maxTextWidth is the width of the column between the actor and the source.
	maxTextWidth = 72
	// maxDifferenceCount keeps a step within three lines of output.
	maxDifferenceCount            = 4
	maxPathLength, maxValueLength = 48, 28
	maxWordLength, maxNoteLength  = 40, 160
)

// formatSteps formats lines as a table. The fields that message mentions come first in each step.
func formatSteps(lines []trace.SelectedLine, message string) (rows []string) {
	texts := make([][]string, len(lines))
	actorWidth, textWidth := 0, 0
	for i, line := range lines {
		texts[i] = wrapDifferences(formatHeadline(line.Line), summarizeDifferences(line.Line, message))
		actorWidth = max(actorWidth, utf8.RuneCountInString(line.Actor))
		if line.Source != "" {
			textWidth = max(textWidth, min(utf8.RuneCountInString(texts[i][0]), maxTextWidth))
		}
	}
	indent := strings.Repeat(" ", actorWidth+7)
	for i, line := range lines {
		if line.OmittedWriteCount > 0 {
			rows = append(rows, fmt.Sprintf("%s(%s omitted)", indent, plural.FormatCount(line.OmittedWriteCount, "write")))
		}
		rows = append(rows, fmt.Sprintf("%3d  %-*s  %-*s  %s", i+1, actorWidth, line.Actor, textWidth, texts[i][0], trace.ShortenSource(line.Source)))
		for _, text := range append(texts[i][1:], line.StalenessNote, describeRepeats(lines, i)) {
			if text != "" {
				rows = append(rows, indent+text)
			}
		}
	}
	return rows
}

// describeRepeats returns the repeat count of a folded cycle if lines[index] is its last line, and otherwise
// "".
func describeRepeats(lines []trace.SelectedLine, index int) string {
	line := lines[index]
	if line.RepeatCount == 0 {
		return ""
	}
	isInCycle := func(j int) bool {
		return j >= 0 && j < len(lines) && lines[j].CycleStartStep == line.CycleStartStep && lines[j].RepeatCount > 0
	}
	firstIndex := index
	for isInCycle(firstIndex - 1) {
		firstIndex--
	}
	switch {
	case isInCycle(index + 1):
		return ""
	case firstIndex == index:
		return fmt.Sprintf("(and %s)", plural.FormatCount(line.RepeatCount, "similar step"))
	}
	return fmt.Sprintf("(and %s of steps %d to %d)", plural.FormatCount(line.RepeatCount, "more iteration"), firstIndex+1, index+1)
}

func formatHeadline(line trace.Line) string {
	if line.Object.Kind == "" {
		return truncateMiddle(line.Text, maxNoteLength)
	}
	words := strings.Split(line.Text, " ")
	for i, word := range words {
		words[i] = truncateMiddle(word, maxWordLength)
	}
	if line.ErrorStatus != "" {
		words = append(words, "->", line.ErrorStatus)
	}
	return strings.Join(words, " ")
}

// wrapDifferences appends differences to headline, and starts a new row at maxTextWidth.
func wrapDifferences(headline string, differences []string) []string {
	rows := []string{headline}
	for i, text := range differences {
		separator := ", "
		if i == 0 {
			separator = "  "
		}
		if last := &rows[len(rows)-1]; utf8.RuneCountInString(*last+separator+text) <= maxTextWidth {
			*last += separator + text
		} else {
			rows = append(rows, "  "+text)
		}
	}
	return rows
}

// summarizeDifferences formats at most maxDifferenceCount of line's differences, the most relevant first.
func summarizeDifferences(line trace.Line, message string) (texts []string) {
	type rankedDifference struct {
		trace.Difference
		rank int
	}
	var candidates []rankedDifference
	for _, difference := range line.Differences {
		switch {
		case mentionsPath(message, difference.Path) && (!difference.IsMinor || !strings.HasSuffix(difference.Path, "Time")):
			candidates = append(candidates, rankedDifference{difference, 0})
		case difference.IsMinor:
		case strings.HasPrefix(difference.Path, "metadata."):
			candidates = append(candidates, rankedDifference{difference, 2})
		default:
			candidates = append(candidates, rankedDifference{difference, 1})
		}
	}
	// Otherwise a step that changes one minor field would look like a no-op.
	if candidates == nil && len(line.Differences) == 1 && !strings.HasPrefix(line.Text, "create") && !strings.HasPrefix(line.Text, "delete") {
		candidates = append(candidates, rankedDifference{Difference: line.Differences[0]})
	}
	slices.SortStableFunc(candidates, func(a, b rankedDifference) int { return cmp.Compare(a.rank, b.rank) })
	if line.Role == history.BuiltIn {
		candidates = candidates[:min(len(candidates), 1)] // The behavior of built-in controllers is well known.
	}
	for i, difference := range candidates {
		if i == maxDifferenceCount-1 && len(candidates) > maxDifferenceCount {
			return append(texts, fmt.Sprintf("and %d more", len(candidates)-i))
		}
		if difference.Path = strings.TrimPrefix(difference.Path, "metadata."); strings.Contains(line.Text, " status of ") {
			difference.Path = strings.TrimPrefix(difference.Path, "status.")
		}
		texts = append(texts, formatDifference(difference.Difference))
	}
	return texts
}

// mentionsPath reports whether message contains path, other than as the prefix of a longer path.
func mentionsPath(message, path string) bool {
	return slices.ContainsFunc([]string{" ", ":", "=", ","}, func(end string) bool { return strings.Contains(message+" ", path+end) })
}

var (
	conditionStatusPattern = regexp.MustCompile(`^conditions\[([^]]+)]\.status$`)
	plainWordPattern       = regexp.MustCompile(`^"\pL[\pL\pN_./:@-]*"$`)
)

// formatDifference returns, for example, "replicas: 1 -> 5", "Ready=True" or "-color". It masks timestamps,
// which differ between runs.
func formatDifference(difference trace.Difference) string {
	path := truncateMiddle(conditionStatusPattern.ReplaceAllString(difference.Path, "$1"), maxPathLength)
	before, after := fmt.Sprint(history.MaskTimestamps(difference.Old)), fmt.Sprint(history.MaskTimestamps(difference.New))
	owner, isOwner := strings.CutSuffix(path, ".uid")
	if isOwner = isOwner && strings.HasPrefix(path, "ownerReferences["); isOwner {
		path = owner
	}
	switch {
	case after == "":
		return "-" + path
	case after == trace.Present, isOwner && before == "":
		return "+" + path
	case before == "":
		return path + "=" + formatValue(after)
	case before == after, isOwner, formatValue(before) == formatValue(after):
		return path + " changes"
	}
	return path + ": " + formatValue(before) + " -> " + formatValue(after)
}

func formatValue(formatted string) string {
	if plainWordPattern.MatchString(formatted) && formatted != `"true"` && formatted != `"false"` {
		formatted = strings.Trim(formatted, `"`)
	}
	return truncateMiddle(formatted, maxValueLength)
}
