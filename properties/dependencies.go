package properties

import (
	"slices"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/harness/schedule"
	"github.com/levelcheck/levelcheck/internal/jsonvalue"
)

// findInstallIndex returns the index in creates at which a fresh install has create: before the first object that
// refers to it. A fixture precedes them all.
func findInstallIndex(creates []schedule.Action, create schedule.Action, isFixture bool) int {
	if isFixture {
		return 0
	}
	index := slices.IndexFunc(creates, func(other schedule.Action) bool {
		return other.Target.Name != create.Target.Name && jsonvalue.Contains(other.Body["spec"], func(value any) bool { return value == any(create.Target.Name) })
	})
	if index < 0 {
		return len(creates)
	}
	return index
}

// findIgnoredLateDependency reports what is stale after create, if it created an object that earlier ones depend on.
func findIgnoredLateDependency(e *Evidence, create history.AppliedAction) []Finding {
	actions := listInstallActions(e.Run, len(e.Run.AppliedActions))
	index := slices.IndexFunc(actions, func(action schedule.Action) bool {
		return action.Do == schedule.Create && action.Target == create.Action.Target
	})
	if !slices.ContainsFunc(actions[index+1:], func(action schedule.Action) bool { return action.Do == schedule.Create }) {
		return nil
	}
	return findStaleState(e, "after the late creation of ")
}

// findIgnoredDependency returns an object that a user changed after the last reconcile of reconcile's subject, and that
// those reconciles read. It returns nil if there is none. reconcile belongs to a probe, and may be nil.
func findIgnoredDependency(run *historyIndex, reconcile *history.Reconcile) *objectRecord {
	subject := run.findSubject(reconcile)
	if subject == nil {
		return nil
	}
	last := run.findLastReconcile(subject.key)
	for _, applied := range slices.Backward(run.AppliedActions) {
		if last == nil || applied.Step < last.StartStep {
			break
		}
		record := run.findRecordAt(applied.Action.Target.Key(), applied.Step)
		if record != nil && record != subject && record.key.Kind != subject.key.Kind && (hasRead(reconcile, record.uid) || hasRead(last, record.uid)) {
			return record
		}
	}
	return nil
}

// formatDependencyAbout names the missing watch, whichever fields it leaves stale.
func formatDependencyAbout(dependency *objectRecord) string {
	return dependency.key.Kind + ".dependency"
}
