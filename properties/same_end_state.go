package properties

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/harness/schedule"
	"github.com/levelcheck/levelcheck/models/api"
)

// SameEndState holds if the end state equals the references' in everything that they agree on.
var SameEndState = newProperty(Property{
	Name:     "same-end-state",
	Compares: true,
	Fix:      "Let every reconcile compute all remaining work from the stored state, so that it can complete what an interrupted one started.",
}, func(e *Evidence) []Finding {
	sequential, all := e.listReferences(Sequential), e.listReferences(Interleaved)
	if len(sequential) == 0 || e.Run.IsTerminated() {
		return nil
	}
	findings := slices.Concat(diffEndStates(e.getRun(), all, "every fault-free run"), findReadoptedOrphans(e.getRun()))
	if len(sequential) == len(all) {
		return findings
	}
	// The remaining differences from the sequential references depend on the timing of concurrent actions.
	isReported := func(finding Finding) bool {
		return slices.ContainsFunc(findings, func(other Finding) bool { return other.object.key == finding.object.key && other.path == finding.path })
	}
	findings = append(findings, slices.DeleteFunc(findLostEdits(e), isReported)...)
	for _, finding := range slices.DeleteFunc(diffEndStates(e.getRun(), sequential, "every run that reaches quiescence after each action"), isReported) {
		finding.class, finding.Message = timingDifference, "the end state depends on how soon one action follows another: "+finding.Message
		findings = append(findings, finding)
	}
	return findings
})

// findLostEdits reports an edit that takes effect if it comes before or after a reconcile, and is lost if
// it comes during one. A delete or drift during a reconcile of the same owner may legitimately lead elsewhere.
func findLostEdits(e *Evidence) []Finding {
	run, references := e.getRun(), e.listReferences(Delayed)
	concurrent := slices.DeleteFunc(slices.Clone(run.AppliedActions), func(applied history.AppliedAction) bool { return applied.WasQuiescent })
	if len(concurrent) == 0 || len(references) == len(e.listReferences(Interleaved)) {
		return nil
	}
	first := references[0]
	// An edit may abort work that it does not itself affect: an operator may stop on a spec that it finds invalid.
	affected := first.listAffectedFields(concurrent)
	findings := slices.DeleteFunc(diffEndStates(run, references, "every run whose actions come between reconciles"), func(finding Finding) bool {
		object := finding.object
		isAffected := affected[snapshotField{object.getGroup(), trimPath(finding.path)}] ||
			finding.path == existencePath && affected[snapshotField{group: objectGroup{key: api.Key{Kind: object.key.Kind}}}]
		return !isAffected ||
			slices.ContainsFunc(concurrent, func(applied history.AppliedAction) bool {
				target := applied.Action.Target
				return (applied.Action.Do == schedule.Drift || applied.Action.Do == schedule.Disrupt || applied.Action.Do == schedule.Delete) &&
					(object.descendsFrom(target.Key()) || target.Kind == "Namespace" || run.isReadByOwnerOf(object, target.Key()))
			})
	})
	// A lost edit leaves only values that an earlier spec had.
	if slices.ContainsFunc(findings, func(finding Finding) bool { return !first.onceHad(&finding.discrepancy) }) {
		return nil
	}
	return findings
}

// isReadByOwnerOf reports whether a reconcile of object's root read the object at key or one of its descendants.
func (h *historyIndex) isReadByOwnerOf(object *objectRecord, key api.Key) bool {
	return slices.ContainsFunc(h.Reconciles, func(reconcile *history.Reconcile) bool {
		return reconcile.HasSubject(object.getRoot().key) &&
			slices.ContainsFunc(reconcile.Reads, func(read history.Read) bool { return h.recordByUID[read.UID].descendsFrom(key) })
	})
}

// listAffectedFields returns the fields that changed in response to actions. A kind whose objects were
// created or deleted has an entry with only the kind.
func (h *historyIndex) listAffectedFields(actions []history.AppliedAction) map[snapshotField]bool {
	affected := map[snapshotField]bool{}
	for i, change := range h.iterateChanges(0) {
		if !slices.ContainsFunc(actions, func(applied history.AppliedAction) bool { return applied.Action.ID == h.Steps[i].Action }) {
			continue
		}
		if change.Before == nil || change.After == nil {
			affected[snapshotField{group: objectGroup{key: api.Key{Kind: change.Key.Kind}}}] = true
		}
		for _, difference := range diffChange(change) {
			affected[snapshotField{h.getRecord(change).getGroup(), trimPath(difference.Path)}] = true
		}
	}
	return affected
}

// onceHad reports whether the run has at some time had the actual value of d.
func (h *historyIndex) onceHad(d *discrepancy) bool {
	actualCount, _ := d.actual.(int)
	if expectedCount, _ := d.expected.(int); d.actual == nil || d.path == existencePath && actualCount < expectedCount {
		return true
	}
	for _, change := range h.iterateChanges(0) {
		if d.path == existencePath && change.After == nil && change.Key.Kind == d.object.key.Kind ||
			h.getRecord(change).getGroup() == d.object.getGroup() && history.MaskTimestamps(history.FlattenObject(change.After)[d.path]) == d.actual {
			return true
		}
	}
	return false
}

// diffEndStates compares run with references, which description names in messages.
func diffEndStates(run *historyIndex, references []*historyIndex, description string) (findings []Finding) {
	// An object is compared by name only if every reference has that name. Any other name may be random.
	getGroup := func(record *objectRecord) objectGroup {
		group := record.getGroup()
		if slices.ContainsFunc(references, func(reference *historyIndex) bool { return reference.getEndObjects()[record.key] == nil }) {
			group = record.getGeneratedGroup()
		}
		// The name of an intermediate owner may be random too.
		if group.owner.Name != "" && slices.ContainsFunc(references, func(reference *historyIndex) bool { return reference.recordsByKey[group.owner] == nil }) {
			group.owner = record.getRoot().key
		}
		return group
	}
	actualGroups, expectedGroups := run.groupEndObjects(getGroup), make([]map[objectGroup]*mergedGroup, len(references))
	for i, reference := range references {
		expectedGroups[i] = reference.groupEndObjects(getGroup)
	}
	allGroups := maps.Clone(expectedGroups[0])
	maps.Copy(allGroups, actualGroups)
	for _, group := range slices.SortedFunc(maps.Keys(allGroups), objectGroup.compare) {
		actual, expected := actualGroups[group], expectedGroups[0][group]
		key := cmp.Or(actual, expected).members[0].record.key
		report := func(path, format string, args ...any) {
			record := selectDifferingObject(actual, expected, path)
			finding := newFinding(endStateDifference, record, path, format, args...)
			finding.actual, finding.expected = actual.getValue(path), expected.getValue(path)
			// Idempotence or HistoryIndependence reports that drift in the fault-free run.
			if !hasUnrepairedDrift(references[0], record, path) && !hasUnrepairedDisruption(references[0], record, path) {
				findings = append(findings, finding)
			}
		}
		switch {
		case slices.ContainsFunc(expectedGroups, func(other map[objectGroup]*mergedGroup) bool {
			return other[group].getValue(existencePath) != expected.getValue(existencePath)
		}):
		case expected == nil:
			report(existencePath, "%s exists at the end; %s ends without it", key, description)
		case actual == nil && !group.isGenerated:
			report(existencePath, "%s is missing at the end; %s has it", key, description)
		case actual.getValue(existencePath) != expected.count:
			actualCount, _ := actual.getValue(existencePath).(int)
			report(existencePath, "the number of %s ends as %d; in %s it ends as %d", group, actualCount, description, expected.count)
		default:
			expectedFields := make([]history.Fields, len(references))
			for i := range references {
				expectedFields[i] = expectedGroups[i][group].fields
			}
			for _, d := range diffAgainstReferences(actual.fields, expectedFields) {
				// A second reference would disagree with the first on this value.
				if len(references) == 1 && run.hasSameOrigin(d.New, references[0], d.Old) {
					continue
				}
				report(d.Path, "%s of %s ends as %s; in %s it ends as %s", d.Path, group, history.FormatValue(d.New), description, history.FormatValue(d.Old))
			}
		}
	}
	return findings
}

// diffAgainstReferences returns the fields in which actual differs from a value that all references agree on.
func diffAgainstReferences(actual history.Fields, references []history.Fields) []history.Difference {
	if maps.Equal(actual, references[0]) {
		return nil
	}
	// If the references differ in the items or keys of a container, the run may have others too.
	var variableContainers []string
	for _, other := range references[1:] {
		for _, d := range references[0].Diff(other) {
			if d.Old == nil || d.New == nil {
				variableContainers = append(variableContainers, findContainerPath(d.Path, references))
			}
		}
	}
	return slices.DeleteFunc(references[0].Diff(actual), func(d history.Difference) bool {
		return slices.ContainsFunc(references[1:], func(other history.Fields) bool { return other[d.Path] != d.Old }) ||
			d.Old == nil && slices.ContainsFunc(variableContainers, func(container string) bool { return hasPathPrefix(d.Path, container) })
	})
}

// findContainerPath returns the list that contains path, or else the innermost map that every reference has.
func findContainerPath(path string, references []history.Fields) string {
	if list, _, isInList := strings.Cut(path, "["); isInList {
		return list
	}
	for i := strings.LastIndex(path, "."); i >= 0; i = strings.LastIndex(path, ".") {
		path = path[:i]
		lacksPath := func(fields history.Fields) bool {
			return !slices.ContainsFunc(slices.Collect(maps.Keys(fields)), func(other string) bool { return hasPathPrefix(other, path) })
		}
		if !slices.ContainsFunc(references, lacksPath) {
			break
		}
	}
	return path
}

// mirrorsServerAssignedValue reports whether the field holds the generation of an object with the
// same root, in the run and in the comparison. A generation counts writes, which faults repeat.
func mirrorsServerAssignedValue(e *Evidence, d *discrepancy) bool {
	if !strings.Contains(strings.ToLower(d.path), "generation") {
		return false
	}
	run, comparison := e.getRun(), e.References[0].getIndex()
	if d.edit != nil {
		comparison = d.edit.after[0]
	}
	for record, object := range run.iterateEnd() {
		other := comparison.End[record.key]
		if other == nil || d.path == existencePath || record.getRoot().key != d.object.getRoot().key {
			continue
		}
		actual, expected := fmt.Sprint(d.actual), fmt.Sprint(d.expected)
		if actual == fmt.Sprint(object.GetGeneration()) && expected == fmt.Sprint(other.GetGeneration()) {
			return true
		}
	}
	return false
}
