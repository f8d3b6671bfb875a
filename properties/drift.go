package properties

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/harness/schedule"
	"github.com/levelcheck/levelcheck/internal/jsonvalue"
)

// findUnrepairedDrift reports the effects of drift that remain in the end state, if a fresh install has the
// deleted child, or if the edited field follows the spec. Idempotence reports those that a probe repairs.
func findUnrepairedDrift(e *Evidence, drift history.AppliedAction) (findings []Finding) {
	run, change := e.getRun(), e.Run.Steps[drift.Step].Changes[0]
	child, actions := run.getRecord(change), listInstallActions(e.Run, len(e.Run.AppliedActions))
	group, previous := child.getGroup(), history.FlattenObject(change.Before)
	actual := run.getSnapshot()[group]
	var fields []snapshotField
	if child.deleteStep == drift.Step {
		if actual == nil || group.isGenerated {
			fields = append(fields, snapshotField{group, existencePath})
		}
	} else if child.deleteStep == never && !group.isGenerated {
		for _, difference := range diffChange(change) {
			if actual.getValue(difference.Path) == difference.New {
				fields = append(fields, snapshotField{group, difference.Path})
			}
		}
	}
	var installs []*historyIndex
	for seedIndex := 0; seedIndex < installSeedCount && len(fields) > 0; seedIndex++ {
		install := e.runInstall(actions, seedIndex)
		if install == nil {
			return nil
		}
		installs = append(installs, install)
		fields = slices.DeleteFunc(fields, func(field snapshotField) bool {
			expected := installs[0].getSnapshot()[group]
			if field.path == existencePath {
				return expected == nil || actual != nil && actual.count >= expected.count || !isUnanimous(installs, field, expected.count)
			}
			return !isUnanimous(installs, field, previous[field.path])
		})
	}
	for _, field := range fields {
		if field.path == existencePath || followsSpec(e, actions, field, previous[field.path]) {
			finding := newInstallFinding(unrepairedDrift, run, installs[0], field, "after drift")
			finding.object, finding.About = child, formatDriftAbout(child)
			findings = append(findings, finding)
		}
	}
	return findings
}

func formatDriftAbout(child *objectRecord) string {
	return child.key.Kind + ".drift/" + child.getRelativeName()
}

// hasUnrepairedDrift reports whether run ends with drift that affects the field at path of object: the
// child itself, or the status of its root. Such a reference does not show what the field should be.
func hasUnrepairedDrift(run *historyIndex, object *objectRecord, path string) bool {
	return slices.ContainsFunc(run.AppliedActions, func(applied history.AppliedAction) bool {
		if applied.Action.Do != schedule.Drift {
			return false
		}
		change := run.Steps[applied.Step].Changes[0]
		child := run.getRecord(change)
		if child.deleteStep == applied.Step {
			isAffected := isSameChild(child, object) || object.key == child.getRoot().key && hasPathPrefix(path, "status")
			return isAffected && child.getRoot().deleteStep == never && findDriftedChild(run, child) != nil
		}
		return object.key == child.key && slices.ContainsFunc(diffChange(change), func(difference history.Difference) bool {
			return difference.Path == path && history.FlattenObject(child.latest)[path] == difference.New
		})
	})
}

// isSameChild reports whether a and b have the same root, kind and relative name.
func isSameChild(a, b *objectRecord) bool {
	return a.key.Kind == b.key.Kind && a.getRoot().key == b.getRoot().key && a.getRelativeName() == b.getRelativeName()
}

// followsSpec reports whether a fresh install of another spec has another value than installed in field. It
// tries each earlier spec of the run, and then the current one with the values changed that equal installed.
func followsSpec(e *Evidence, actions []schedule.Action, field snapshotField, installed any) bool {
	var alternatives [][]schedule.Action
	for i, applied := range e.Run.AppliedActions {
		if applied.Action.Do == schedule.Edit {
			alternatives = append(alternatives, listInstallActions(e.Run, i))
		}
	}
	mutated := slices.Clone(actions)
	for i, action := range mutated {
		if action.Do == schedule.Create {
			mutated[i].Body = maps.Clone(action.Body)
			mutated[i].Body["spec"] = mutateMatchingValues(action.Body["spec"], installed)
		}
	}
	return slices.ContainsFunc(append(alternatives, mutated), func(alternative []schedule.Action) bool {
		install := e.runInstall(alternative, 0)
		return install != nil && install.getSnapshot()[field.group] != nil && install.getSnapshot()[field.group].getValue(field.path) != installed
	})
}

// mutateMatchingValues returns a copy of value in which every scalar that occurs in target is changed.
func mutateMatchingValues(value, target any) any {
	switch value := value.(type) {
	case map[string]any:
		mutated := map[string]any{}
		for name, child := range value {
			mutated[name] = mutateMatchingValues(child, target)
		}
		return mutated
	case []any:
		mutated := make([]any, len(value))
		for i, item := range value {
			mutated[i] = mutateMatchingValues(item, target)
		}
		return mutated
	}
	if !strings.Contains(fmt.Sprint(target), fmt.Sprint(value)) {
		return value
	}
	return jsonvalue.ChangeScalar(value)
}

// findDriftedChild returns a child like object (see isSameChild) that drift changed and that the operator
// has not written or replaced since, or nil.
func findDriftedChild(run *historyIndex, object *objectRecord) *objectRecord {
	var drifted []*objectRecord
	for i, change := range run.iterateChanges(0) {
		switch step, record := &run.Steps[i], run.getRecord(change); {
		case step.Phase != history.Chaos || record.role != history.Operator || !isSameChild(record, object):
		// The child of an earlier owner with the same name counts if it would have passed to this one.
		case step.Actor.Role == history.User && (record.getRoot() == object.getRoot() || record.adopter != nil || !record.hasOwnerReference):
			drifted = append(drifted, record)
		case step.Actor.Role == history.Operator:
			drifted = slices.DeleteFunc(drifted, func(child *objectRecord) bool { return child.getGroup() == record.getGroup() })
		}
	}
	if len(drifted) == 0 {
		return nil
	}
	return drifted[0]
}
