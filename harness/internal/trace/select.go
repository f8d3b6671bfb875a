package trace

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/internal/plural"
	"github.com/levelcheck/levelcheck/models/api"
)

// Trace describes a failing run.
type Trace struct {
	// Lines holds the steps that explain the finding, and AllLines holds every step.
	Lines    []SelectedLine
	AllLines []Line
	// FailingStepIndex is Focus.Step.
	FailingStepIndex int
	// Logs holds the last lines that the operators logged.
	Logs []string
	// PropertyHTML is the page that the finding's RenderHTML wrote, or empty.
	PropertyHTML string
}

// SelectedLine is a line of the text trace, where lines are numbered from 1.
type SelectedLine struct {
	Line
	// OmittedWriteCount is the number of operator writes between the previous selected line and this one.
	OmittedWriteCount int
	// RepeatCount is the number of similar steps that are folded into this line. The lines of one folded
	// cycle have the same CycleStartStep.
	RepeatCount, CycleStartStep int
	// StalenessNote describes the changes that the request's sender had not observed.
	StalenessNote string
}

// Focus locates a finding in a history.
type Focus struct {
	// Step is the index of the failing step, or 0 if only the end state fails.
	Step int
	// Objects lists the objects that the finding concerns.
	Objects []api.Key
}

func (f Focus) isFailingStep(line Line) bool { return f.Step > 0 && line.Step == f.Step }

// isFindingWrite reports whether line is an applied write of an operator to one of f.Objects.
func (f Focus) isFindingWrite(line Line) bool {
	return line.Role == history.Operator && !line.isRejected() && slices.Contains(f.Objects, line.Object)
}

const (
	// maxSelectedLineCount limits the text trace. Required steps can exceed it.
	maxSelectedLineCount = 15
	// maxRequiredWritesPerFoldKey limits the required steps of a finding that concerns many similar objects.
	maxRequiredWritesPerFoldKey = 3
)

// New returns a trace of allLines, in which the lines that explain the finding at focus are selected.
func New(allLines []Line, focus Focus) *Trace {
	allLines = qualifyActors(allLines)
	candidates := listCandidates(allLines, focus)
	isRequired := findRequiredSteps(candidates, focus)
	candidates = foldCycles(candidates, isRequired)
	isSelected := selectByRank(rankLines(candidates, focus, isRequired))

	result := &Trace{AllLines: allLines, FailingStepIndex: focus.Step}
	omittedCount, previousNote := 0, ""
	for i, line := range candidates {
		if !isSelected[i] {
			if line.Role == history.Operator {
				omittedCount += 1 + line.RepeatCount
			}
			continue
		}
		line.OmittedWriteCount, omittedCount = omittedCount, 0
		if note := describeStaleness(line.Line, allLines, result.Lines); note != "" && (note != previousNote || focus.isFailingStep(line.Line)) {
			line.StalenessNote, previousNote = note, note
		}
		result.Lines = append(result.Lines, line)
	}
	return result
}

// listCandidates omits no-ops, the steps after the failing step, and the probes that do not contain it.
func listCandidates(allLines []Line, focus Focus) (candidates []SelectedLine) {
	failingPhase := history.Chaos
	if i := slices.IndexFunc(allLines, focus.isFailingStep); i >= 0 {
		failingPhase = allLines[i].Phase
	}
	for _, line := range allLines {
		isBeforeFailure := focus.Step == 0 || line.Step < focus.Step
		if focus.isFailingStep(line) || isBeforeFailure && !line.IsNoOp && (line.Phase == history.Chaos || line.Phase == failingPhase) {
			candidates = append(candidates, SelectedLine{Line: line})
		}
	}
	return candidates
}

// findRequiredSteps returns the steps that are neither folded nor omitted: actions, faults, the failing step,
// and the operator's last write to each of focus.Objects and to each of its fields.
func findRequiredSteps(candidates []SelectedLine, focus Focus) map[int]bool {
	type field struct {
		object api.Key
		path   string
	}
	isRequired, isOverwritten, countByFoldKey := map[int]bool{}, map[field]bool{}, map[string]int{}
	for _, line := range slices.Backward(candidates) {
		isRequired[line.Step] = !line.isControllerStep() || focus.isFailingStep(line.Line)
		if !focus.isFindingWrite(line.Line) {
			continue
		}
		// The empty path represents the object, because a delete has no differences.
		isLastWrite := false
		for _, difference := range append([]Difference{{}}, line.Differences...) {
			written := field{line.Object, difference.Path}
			isLastWrite, isOverwritten[written] = isLastWrite || !isOverwritten[written], true
		}
		if key := line.getFoldKey(); isLastWrite && countByFoldKey[key] < maxRequiredWritesPerFoldKey {
			isRequired[line.Step] = true
			countByFoldKey[key]++
		}
	}
	return isRequired
}

// rank is the priority of a line. Lower ranks are selected first.
type rank int

const (
	rankRequired rank = iota
	rankFindingWrite
	// rankCause is for a change that the failing step had not observed, or a request that follows a fault.
	rankCause
	rankFindingObject
	rankOperatorWrite
	rankRoutine
	rankNeverSelected
)

func rankLines(lines []SelectedLine, focus Focus, isRequired map[int]bool) []rank {
	var unobservedSteps []int
	if len(lines) > 0 && focus.Step > 0 {
		unobservedSteps = lines[len(lines)-1].ListUnobservedSteps()
	}
	firstIndexByKey, lastIndexByKey := map[string]int{}, map[string]int{}
	for i, line := range lines {
		key := line.getFoldKey()
		if _, exists := firstIndexByKey[key]; !exists {
			firstIndexByKey[key] = i
		}
		lastIndexByKey[key] = i
	}
	ranks := make([]rank, len(lines))
	for i, line := range lines {
		key, isOperator := line.getFoldKey(), line.Role == history.Operator
		isFirst, isLast := firstIndexByKey[key] == i, lastIndexByKey[key] == i
		followsFault := i > 0 && lines[i-1].Role == history.Fault
		switch {
		case isRequired[line.Step]:
			ranks[i] = rankRequired
		case focus.isFindingWrite(line.Line):
			ranks[i] = rankFindingWrite
		case slices.Contains(unobservedSteps, line.Step), isOperator && (followsFault || line.Object == api.Key{}):
			ranks[i] = rankCause
		case isOperator && line.isRejected() && !isFirst:
			ranks[i] = rankNeverSelected
		case isOperator && (line.isRejected() || !isFirst && !isLast):
			ranks[i] = rankRoutine
		case slices.Contains(focus.Objects, line.Object):
			ranks[i] = rankFindingObject
		case isOperator:
			ranks[i] = rankOperatorWrite
		case strings.HasPrefix(line.Text, "remove") && len(lines) <= maxSelectedLineCount:
			ranks[i] = rankRoutine
		default:
			ranks[i] = rankNeverSelected
		}
	}
	return ranks
}

// selectByRank selects all required lines, and then others up to a total of maxSelectedLineCount. Within a
// rank it prefers later lines, which are closer to the failure.
func selectByRank(ranks []rank) (isSelected []bool) {
	indexes := make([]int, len(ranks))
	for i := range indexes {
		indexes[i] = i
	}
	slices.SortFunc(indexes, func(a, b int) int { return cmp.Or(cmp.Compare(ranks[a], ranks[b]), cmp.Compare(b, a)) })
	isSelected = make([]bool, len(ranks))
	for position, index := range indexes {
		isSelected[index] = ranks[index] == rankRequired || position < maxSelectedLineCount && ranks[index] != rankNeverSelected
	}
	return isSelected
}

// qualifyActors returns a copy of lines with the actor "operator/controller" for each operator in which
// several controllers write.
func qualifyActors(lines []Line) []Line {
	firstControllerByActor, hasSeveralControllers := map[string]string{}, map[string]bool{}
	for _, line := range lines {
		if line.Controller != "" && !line.IsNoOp {
			firstControllerByActor[line.Actor] = cmp.Or(firstControllerByActor[line.Actor], line.Controller)
			hasSeveralControllers[line.Actor] = hasSeveralControllers[line.Actor] || firstControllerByActor[line.Actor] != line.Controller
		}
	}
	lines = slices.Clone(lines)
	for i, line := range lines {
		if hasSeveralControllers[line.Actor] && line.Controller != "" {
			lines[i].Actor += "/" + line.Controller
		}
	}
	return lines
}

// describeStaleness describes the changes that line's sender had not observed, by their numbers in selected.
func describeStaleness(line Line, allLines []Line, selected []SelectedLine) string {
	var kinds []string
	eventCount := 0
	for _, other := range allLines {
		if slices.Contains(line.UndeliveredSteps, other.Step) && !other.IsNoOp {
			if eventCount++; !slices.Contains(kinds, other.Object.Kind) {
				kinds = append(kinds, other.Object.Kind)
			}
		}
	}
	if eventCount == 0 {
		if numbers := formatStepNumbers(line.ConcurrentWriteSteps, selected); numbers != "" {
			return fmt.Sprintf("this reconcile read %s at resourceVersion %s, before the write in %s", formatKey(line.Object), line.ReadResourceVersion, numbers)
		}
		return ""
	}
	note := fmt.Sprintf("its %s cache was %s behind", strings.Join(kinds, " and "), plural.FormatCount(eventCount, "event"))
	if numbers := formatStepNumbers(line.UndeliveredSteps, selected); numbers != "" {
		note += ": it had not seen " + numbers
	}
	return note
}

// formatStepNumbers returns, for example, "steps 3, 5" for the steps that are in selected, or "" if none is.
func formatStepNumbers(steps []int, selected []SelectedLine) string {
	var numbers []string
	for i, line := range selected {
		if slices.Contains(steps, line.Step) {
			numbers = append(numbers, strconv.Itoa(i+1))
		}
	}
	if numbers == nil {
		return ""
	}
	return plural.FormatNoun(len(numbers), "step") + " " + strings.Join(numbers, ", ")
}
