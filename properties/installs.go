package properties

import (
	"slices"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/harness/schedule"
	"github.com/levelcheck/levelcheck/internal/jsonvalue"
	"github.com/levelcheck/levelcheck/models/api"
)

// listInstallActions returns the actions that put on an empty cluster, in one step each, the user's objects
// as they were after the first actionCount applied actions of run. It omits those that are gone at its end,
// and puts an object before those that depend on it.
func listInstallActions(run *history.History, actionCount int) []schedule.Action {
	var fixtureActions, creates, statusActions []schedule.Action
	for _, applied := range run.AppliedActions[:actionCount] {
		action := applied.Action
		action.AfterWriteCount = nil
		hasTarget := func(other schedule.Action) bool { return other.Target.Key() == action.Target.Key() }
		switch index := slices.IndexFunc(creates, hasTarget); {
		case action.Do == schedule.Create:
			creates, statusActions = slices.DeleteFunc(creates, hasTarget), slices.DeleteFunc(statusActions, hasTarget)
			creates = slices.Insert(creates, findInstallIndex(creates, action, slices.ContainsFunc(fixtureActions, hasTarget)), action)
		case action.Do == schedule.Drift || action.Do == schedule.Disrupt || action.Do == schedule.AddFinalizer || action.Do == schedule.RemoveFinalizer:
		case index < 0:
			fixtureActions = append(fixtureActions, action)
		case action.Do == schedule.Edit || action.Do == schedule.Label:
			creates[index].Body = jsonvalue.Merge(creates[index].Body, action.Body)
		case action.Do != schedule.Delete:
			statusActions = append(statusActions, action)
		}
	}
	isGone := func(action schedule.Action) bool {
		object := run.End[action.Target.Key()]
		return object == nil || isTerminating(object)
	}
	actions := slices.Concat(fixtureActions, slices.DeleteFunc(creates, isGone), slices.DeleteFunc(statusActions, isGone))
	for i := range actions {
		actions[i].ID = i + 1
	}
	return actions
}

// runFinalInstall returns a fresh install of the user's objects as they are at the end of the run, like runInstall.
func (e *Evidence) runFinalInstall() *historyIndex {
	return e.runInstall(listInstallActions(e.Run, len(e.Run.AppliedActions)), 0)
}

// runInstall returns a fresh install, or nil if it is unavailable, was terminated, or had an action rejected.
func (e *Evidence) runInstall(actions []schedule.Action, seedIndex int) *historyIndex {
	if e.Install == nil {
		return nil
	}
	install := e.Install(actions, seedIndex)
	if install == nil || install.IsTerminated() || len(install.AppliedActions) < len(actions) {
		return nil
	}
	return install.getIndex()
}

// wasEdited reports whether a user edited object after creating it.
func wasEdited(run *history.History, object *objectRecord) bool {
	return slices.ContainsFunc(run.AppliedActions, func(applied history.AppliedAction) bool {
		return applied.Action.Do == schedule.Edit && applied.Action.Target.Key() == object.key && applied.Step > object.createStep
	})
}

// hasSameContent reports whether a and b are equal outside their type and metadata.
func hasSameContent(a, b map[string]any) bool {
	return jsonvalue.EqualExcept(a, b, "apiVersion", "kind", "metadata")
}

// hasSampleSpec reports whether the user's object has the content of a sample, under any name.
func hasSampleSpec(e *Evidence, object *objectRecord) bool {
	return !wasEdited(e.Run, object) && slices.ContainsFunc(e.Run.AppliedActions, func(applied history.AppliedAction) bool {
		return applied.Step == object.createStep && slices.ContainsFunc(e.Samples, func(sample api.Object) bool {
			return sample.GetKind() == object.key.Kind && hasSameContent(sample.Object, applied.Action.Body)
		})
	})
}

// isSampleInstall reports whether the run creates every sample unchanged, and does nothing else. With fewer
// objects or other names, a sample might lack something that it refers to.
func isSampleInstall(e *Evidence) bool {
	return len(e.Samples) > 0 && len(e.Run.AppliedActions) == len(e.Samples) && !slices.ContainsFunc(e.Run.AppliedActions, func(applied history.AppliedAction) bool {
		return applied.Action.Do != schedule.Create || !slices.ContainsFunc(e.Samples, func(sample api.Object) bool {
			return api.KeyOf(sample) == applied.Action.Target.Key() && hasSameContent(sample.Object, applied.Action.Body)
		})
	})
}
