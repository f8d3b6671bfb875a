package trace

import (
	"regexp"
	"slices"
	"strings"
)

const (
	// maxCycleLength is the number of lines in the longest cycle that is folded.
	maxCycleLength = 6
	// minIterationCount is the number of consecutive iterations from which a cycle is folded.
	minIterationCount = 3
)

var listKeyPattern = regexp.MustCompile(`\[.*]`)

// getFoldKey returns a key that is equal for steps that differ only in the object's name and in values.
func (l Line) getFoldKey() string {
	verb, _, _ := strings.Cut(l.Text, " "+l.Object.Kind+" ")
	parts := []string{l.Actor, verb, l.Object.Kind, l.ErrorStatus, l.Source}
	for _, difference := range l.Differences {
		if !difference.IsMinor {
			parts = append(parts, listKeyPattern.ReplaceAllLiteralString(difference.Path, "[]"))
		}
	}
	return strings.Join(parts, "\x00")
}

// foldCycles replaces each cycle in lines with its first iteration. A cycle at the end also keeps its last
// iteration, which shows the end state. Required steps are never folded.
func foldCycles(lines []SelectedLine, isRequired map[int]bool) (folded []SelectedLine) {
	keys := make([]string, len(lines))
	for i, line := range lines {
		if !isRequired[line.Step] {
			keys[i] = line.getFoldKey()
		}
	}
	for len(lines) > 0 {
		cycleLength, iterationCount := findLeadingCycle(keys)
		if cycleLength*iterationCount == len(lines) && iterationCount > 1 {
			iterationCount--
		}
		for _, line := range lines[:cycleLength] {
			if iterationCount > 1 {
				line.RepeatCount, line.CycleStartStep = iterationCount-1, lines[0].Step
			}
			folded = append(folded, line)
		}
		lines, keys = lines[cycleLength*iterationCount:], keys[cycleLength*iterationCount:]
	}
	return folded
}

// findLeadingCycle returns the cycle that covers the longest prefix of keys, or 1 and 1 if there is none.
// An empty key is in no cycle.
func findLeadingCycle(keys []string) (cycleLength, iterationCount int) {
	cycleLength, iterationCount = 1, 1
	for length := 1; length <= min(maxCycleLength, len(keys)) && keys[length-1] != ""; length++ {
		count := 1
		for (count+1)*length <= len(keys) && slices.Equal(keys[:length], keys[count*length:(count+1)*length]) {
			count++
		}
		if count >= minIterationCount && count*length > cycleLength*iterationCount {
			cycleLength, iterationCount = length, count
		}
	}
	return cycleLength, iterationCount
}
