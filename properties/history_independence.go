package properties

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/harness/schedule"
)

// HistoryIndependence holds if nothing in the end state is left over from an earlier spec or from drift.
// After an edit from spec A to spec B, a field or child is stale if it equals fresh installs of A and differs
// from fresh installs of B. After drift, a child must again equal a fresh install where it follows the spec.
// After a disruption, a failed or deleted Pod must be replaced, and the status must report readiness again.
//
// It checks only fault-free runs. SameEndState compares the others with those.
var HistoryIndependence = newProperty(Property{
	Name:     "history-independence",
	Compares: true,
	Fix:      "In every reconcile, compare each existing child with the desired state, update it if it differs, replace a Pod whose phase is Failed, and delete the children that the spec no longer requests.",
}, func(e *Evidence) []Finding {
	run, actionCount := e.getRun(), len(e.Run.AppliedActions)
	if actionCount == 0 || e.Install == nil || run.IsTerminated() || run.hasFaults() {
		return nil
	}
	last := run.AppliedActions[actionCount-1]
	if target := run.End[last.Action.Target.Key()]; target == nil || isTerminating(target) || !last.WasQuiescent {
		return nil
	}
	switch last.Action.Do {
	case schedule.Edit:
		return findStaleState(e, "after an edit of ")
	case schedule.Create:
		return slices.Concat(findIgnoredLateDependency(e, last), findUninitializedRestore(e, last))
	case schedule.Drift:
		return findUnrepairedDrift(e, last)
	case schedule.Disrupt:
		return findUnrepairedDisruption(e, last)
	}
	return nil
})

// installSeedCount is the number of seeds on which fresh installs must agree before a finding is reported.
// A random choice between two values then passes for a function of the spec in 1 of 128 cases, and only if
// the spec changes which random numbers the operator draws.
const installSeedCount = 4

// existencePath is the pseudo-field of a snapshot that holds the number of objects.
const existencePath = ""

// installComparison holds fresh installs of the spec before and after an edit, one for each seed.
type installComparison struct {
	before, after []*historyIndex
}

// snapshotField is one field of a group of objects.
type snapshotField struct {
	group objectGroup
	path  string
}

// isUnanimous reports whether field has value in every one of installs.
func isUnanimous(installs []*historyIndex, field snapshotField, value any) bool {
	return !slices.ContainsFunc(installs, func(install *historyIndex) bool {
		return install.getSnapshot()[field.group].getValue(field.path) != value
	})
}

// isRenumbered reports whether run lacks group, but has an object that no fresh install has, and whose name differs
// only in its trailing number. That number is then a counter, such as a revision.
func (c *installComparison) isRenumbered(run *historyIndex, group objectGroup) bool {
	trimNumber := func(group objectGroup) objectGroup {
		group.key.Name = strings.TrimRight(group.key.Name, "0123456789")
		return group
	}
	if run.getSnapshot()[group] != nil {
		return false
	}
	for other := range run.getSnapshot() {
		if trimNumber(other) == trimNumber(group) && isUnanimous(slices.Concat(c.before, c.after), snapshotField{other, existencePath}, nil) {
			return true
		}
	}
	return false
}

// diffSnapshots returns the fields in which a differs from b. A group whose size differs has only existencePath.
func diffSnapshots(a, b *historyIndex) (fields []snapshotField) {
	groups := maps.Clone(a.getSnapshot())
	maps.Copy(groups, b.getSnapshot())
	for _, group := range slices.SortedFunc(maps.Keys(groups), objectGroup.compare) {
		first, second := a.getSnapshot()[group], b.getSnapshot()[group]
		if first.getValue(existencePath) != second.getValue(existencePath) {
			fields = append(fields, snapshotField{group, existencePath})
			continue
		}
		for _, difference := range first.fields.Diff(second.fields) {
			fields = append(fields, snapshotField{group, difference.Path})
		}
	}
	return fields
}

// findStaleState reports what the last action left unchanged although fresh installs differ. cause precedes the
// action's target in each message.
func findStaleState(e *Evidence, cause string) (findings []Finding) {
	run, actionCount := e.getRun(), len(e.Run.AppliedActions)
	actionsBefore, actionsAfter := listInstallActions(e.Run, actionCount-1), listInstallActions(e.Run, actionCount)
	comparison := &installComparison{}
	var stale []snapshotField
	// Each further install runs only while a candidate remains.
	for seedIndex := 0; seedIndex == 0 || seedIndex < installSeedCount && len(stale) > 0; seedIndex++ {
		after := e.runInstall(actionsAfter, seedIndex)
		if after == nil {
			return nil
		}
		if comparison.after = append(comparison.after, after); seedIndex == 0 {
			if stale = diffSnapshots(run, after); len(stale) == 0 {
				return nil
			}
		}
		before := e.runInstall(actionsBefore, seedIndex)
		if before == nil {
			return nil
		}
		comparison.before = append(comparison.before, before)
		stale = slices.DeleteFunc(stale, func(field snapshotField) bool {
			return !isUnanimous(comparison.before, field, run.getSnapshot()[field.group].getValue(field.path)) ||
				!isUnanimous(comparison.after, field, comparison.after[0].getSnapshot()[field.group].getValue(field.path))
		})
	}
	target := run.AppliedActions[actionCount-1].Action.Target.Key()
	for _, field := range stale {
		if comparison.isRenumbered(run, field.group) {
			continue
		}
		finding := newInstallFinding(staleState, run, comparison.after[0], field, cause+target.String())
		// Only the operator's work counts: the user's own fields can differ by defaults applied at creation.
		if finding.edit = comparison; finding.object.role != history.User || hasPathPrefix(field.path, "status") {
			finding.Message += ", and a fresh install from before that equals the run"
			findings = append(findings, finding)
		}
	}
	return findings
}

// newInstallFinding reports that field differs between run and install.
func newInstallFinding(class class, run, install *historyIndex, field snapshotField, cause string) Finding {
	actual, expected := run.getSnapshot()[field.group], install.getSnapshot()[field.group]
	object := selectDifferingObject(actual, expected, field.path)
	finding := newFinding(class, object, field.path, "%s, %s of %s is %s; in a fresh install it is %s",
		cause, field.path, field.group, history.FormatValue(actual.getValue(field.path)), history.FormatValue(expected.getValue(field.path)))
	switch {
	case field.path != existencePath:
		finding.About = formatSectionAbout(object, field.path)
	case actual == nil:
		finding.Message = fmt.Sprintf("%s, %s is missing; a fresh install has it", cause, object.key)
	case expected == nil:
		finding.Message = fmt.Sprintf("%s, %s still exists; a fresh install does not have it", cause, object.key)
	default:
		finding.Message = fmt.Sprintf("%s, the number of %s is %d; in a fresh install it is %d", cause, field.group, actual.count, expected.count)
	}
	finding.actual, finding.expected = actual.getValue(field.path), expected.getValue(field.path)
	finding.Objects = append(finding.Objects, object.getRoot().key)
	return finding
}

// formatSectionAbout is formatAbout for the first two elements of path, because one missing update leaves a whole
// section stale.
func formatSectionAbout(object *objectRecord, path string) string {
	sections := strings.SplitN(trimPath(path), ".", 3)
	return formatAbout(object, strings.Join(sections[:min(len(sections), 2)], "."))
}
