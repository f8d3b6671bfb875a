package properties

import (
	"slices"
	"strings"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/harness/schedule"
	"github.com/levelcheck/levelcheck/internal/jsonvalue"
)

// findUninitializedRestore reports the children and status fields that are missing after create, if it created an
// object with the operator's own finalizers, as restoring a backup does. They are missing if the operator takes its
// finalizer as proof that it has initialized the object.
func findUninitializedRestore(e *Evidence, create history.AppliedAction) (findings []Finding) {
	run, key := e.getRun(), create.Action.Target.Key()
	finalizers := jsonvalue.Lookup(create.Action.Body, "metadata", "finalizers")
	if finalizers == nil {
		return nil
	}
	actions := listInstallActions(e.Run, len(e.Run.AppliedActions))
	for i, action := range actions {
		if action.Do == schedule.Create && action.Target == create.Action.Target {
			actions[i].Body = jsonvalue.Merge(action.Body, map[string]any{"metadata": map[string]any{"finalizers": nil}})
		}
	}
	var install *historyIndex
	var missing []snapshotField
	for seedIndex := 0; seedIndex == 0 || seedIndex < installSeedCount && len(missing) > 0; seedIndex++ {
		install = e.runInstall(actions, seedIndex)
		if install == nil || install.End[key] == nil || !jsonvalue.Equal(finalizers, jsonvalue.Lookup(install.End[key].Object, "metadata", "finalizers")) {
			return nil
		}
		if seedIndex == 0 {
			missing = diffSnapshots(run, install)
		}
		missing = slices.DeleteFunc(missing, func(field snapshotField) bool {
			actual, expected := run.getSnapshot()[field.group], install.getSnapshot()[field.group]
			if field.path == existencePath {
				return actual != nil || expected == nil
			}
			return !hasPathPrefix(field.path, "status") || strings.Contains(trimPath(field.path), "[") != strings.Contains(field.path, "[") ||
				actual.getValue(field.path) != nil || expected.getValue(field.path) == nil
		})
	}
	for _, field := range missing {
		// Other objects may have a history that the install lacks.
		if finding := newInstallFinding(unrepairedDrift, run, install, field, "after a restore of "+key.String()+" with its finalizers"); finding.object.getRoot().key == key {
			finding.About = key.Kind + ".restore"
			findings = append(findings, finding)
		}
	}
	return findings
}
