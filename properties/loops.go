package properties

import (
	"slices"
	"strings"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/models/api"
)

const (
	// loopWindowSteps is the number of final steps from which a hot loop is described.
	loopWindowSteps = 40
	// tracedLoopIterations is the number of the loop's writes that the trace includes.
	tracedLoopIterations = 4
	// minConflictChanges is the number of changes to one field that makes a write conflict a loop.
	minConflictChanges = 4
)

// fieldHistory lists the changes to one field, or with an empty path the creates and deletes of one kind.
type fieldHistory struct {
	object *objectRecord
	path   string
	// operatorSteps lists the operators' changes, and writers everyone who made a change.
	operatorSteps []int
	writers       []string
	values        []any
}

// collectFieldHistories returns the fields that change from the step at firstStep to the probes, sorted by
// the number of the operators' changes, highest first.
func collectFieldHistories(run *historyIndex, firstStep int) (fields []*fieldHistory) {
	type fieldKey struct {
		key  api.Key
		path string
	}
	fieldByKey := map[fieldKey]*fieldHistory{}
	for i, change := range run.iterateChanges(firstStep) {
		step, key, differences := &run.Steps[i], api.Key{Kind: change.Key.Kind}, []history.Difference{{}}
		if step.Phase != run.Steps[firstStep].Phase {
			break
		}
		if change.Before != nil && change.After != nil {
			if key, differences = change.Key, diffChange(change); len(differences) == 0 {
				differences = []history.Difference{{Path: "metadata"}}
			}
		}
		for _, difference := range differences {
			field := fieldByKey[fieldKey{key, difference.Path}]
			if field == nil {
				field = &fieldHistory{object: run.getRecord(change), path: difference.Path}
				fieldByKey[fieldKey{key, difference.Path}], fields = field, append(fields, field)
			}
			if field.values = append(field.values, difference.New); !slices.Contains(field.writers, formatWriter(step)) {
				field.writers = append(field.writers, formatWriter(step))
			}
			if step.Actor.Role == history.Operator {
				field.operatorSteps = append(field.operatorSteps, i)
			}
		}
	}
	slices.SortStableFunc(fields, func(a, b *fieldHistory) int { return len(b.operatorSteps) - len(a.operatorSteps) })
	return fields
}

func (f *fieldHistory) newConflictFinding() Finding {
	return newFinding(noProgress, f.object, f.path, "write conflict loop: %s keep overwriting %s of %s", strings.Join(slices.Sorted(slices.Values(f.writers)), " and "), f.path, f.object.key)
}

// findWriteConflict finds a field that, from the step at firstStep on, several writers keep setting to
// two alternating values, at any rate.
func findWriteConflict(run *historyIndex, firstStep int) (Finding, bool) {
	for _, field := range collectFieldHistories(run, firstStep) {
		last := len(field.values) - 1
		// Two controllers may legitimately alternate a status, such as a phase that one sets and one resets.
		if field.path != "" && !hasPathPrefix(field.path, "status") && len(field.writers) > 1 && len(field.operatorSteps) >= minConflictChanges &&
			field.values[last] == field.values[last-2] && field.values[last-1] == field.values[last-3] {
			finding := field.newConflictFinding()
			finding.Step = field.operatorSteps[minConflictChanges-1]
			return finding, true
		}
	}
	return Finding{}, false
}

// describeHotLoop reports the endless busy period that starts with the step at firstStep.
func describeHotLoop(run *historyIndex, firstStep int) Finding {
	finding := Finding{About: "requests", Message: "hot loop: the operator sends requests without end or delay, and changes nothing"}
	isIteration := func(*history.Step) bool { return true }
	if fields := collectFieldHistories(run, min(max(firstStep, len(run.Steps)-loopWindowSteps), len(run.Steps)-1)); len(fields) > 0 && len(fields[0].operatorSteps) > 0 {
		switch top := fields[0]; {
		case top.path == "":
			finding = newFinding(noProgress, top.object, "", "hot loop: %s objects are created or deleted without end", top.object.key.Kind)
		case len(top.writers) > 1:
			finding = top.newConflictFinding()
		default:
			finding = newFinding(noProgress, top.object, top.path, "hot loop: %s of %s changes without end, and each change triggers the next", top.path, top.object.key)
		}
		finding.Objects = nil
		isIteration = func(step *history.Step) bool {
			return slices.ContainsFunc(step.Changes, func(change api.Change) bool { return change.Key.Kind == fields[0].object.key.Kind })
		}
	}
	finding.Step = firstStep
	for count := 0; finding.Step < len(run.Steps)-1 && count < tracedLoopIterations; finding.Step++ {
		if step := &run.Steps[finding.Step+1]; step.Actor.Role == history.Operator && isIteration(step) {
			count++
		}
	}
	return finding
}
