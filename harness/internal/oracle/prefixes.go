package oracle

import (
	"slices"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/harness/internal/sim"
	"github.com/levelcheck/levelcheck/harness/internal/verdict"
	"github.com/levelcheck/levelcheck/harness/schedule"
)

// findSuspectPrefixes returns the prefixes of the schedule after which run was quiescent and violated a
// property. The next action often masks a violation, because it triggers a reconcile or deletes the object,
// so each such prefix needs its own verdict. It adds the known and waived findings to result.
func (c *Checker) findSuspectPrefixes(request verdict.Request, timeouts sim.TimeoutProfile, run *history.History, result *verdict.Verdict) (prefixes []schedule.Schedule, err error) {
	var previousIDs []string
	for _, nextID := range listRecoveryPoints(run, len(request.Schedule.Faults) == 0) {
		collector := c.newCollector(request, timeouts, run)
		evaluated := collector.evaluatePrefix(nextID)
		if collector.err != nil {
			return nil, collector.err
		}
		addExemptions(result, evaluated.listKnown(), evaluated.waivers)
		// A difference that persists from the previous prefix gets that prefix's verdict.
		var ids []string
		for _, violation := range evaluated.violations {
			ids = append(ids, violation.id)
		}
		// request.TargetID cannot filter ids: the prefix's own run has probes, so it may report another ID.
		if endsWithIgnoredDrift(collector.evidence.Run) || slices.ContainsFunc(ids, func(id string) bool { return !slices.Contains(previousIDs, id) }) {
			prefixes = append(prefixes, request.Schedule.TruncateBefore(nextID))
		}
		previousIDs = ids
	}
	return prefixes, nil
}

// endsWithIgnoredDrift reports whether a fault-free prefix ends with drift or a disruption that triggered no
// reconcile. Only a probe shows whether a reconcile would have repaired it.
func endsWithIgnoredDrift(prefix *history.History) bool {
	last := prefix.AppliedActions[len(prefix.AppliedActions)-1]
	return changesDescendant(last.Action) && !last.Action.Mode.AppliesToJob() &&
		!slices.ContainsFunc(prefix.Reconciles, func(reconcile *history.Reconcile) bool { return reconcile.StartStep > last.Step }) &&
		!slices.ContainsFunc(prefix.Steps, func(step history.Step) bool { return step.Actor.Role == history.Fault })
}

// maxCreatePrefixes bounds the fault-free prefixes that only create objects. With hundreds of samples, checking each
// prefix of the sample schedule would take quadratic time and memory.
const maxCreatePrefixes = 32

// listRecoveryPoints returns the IDs of the actions before which run had just become quiescent after a fault
// or a concurrent action. If includeAll is true, it includes every action that followed quiescence.
func listRecoveryPoints(run *history.History, includeAll bool) (actionIDs []int) {
	wasPerturbed, hasOnlyCreates := false, true
	for i := 1; i < len(run.AppliedActions); i++ {
		previous, next := run.AppliedActions[i-1], run.AppliedActions[i]
		hasOnlyCreates = hasOnlyCreates && previous.Action.Do == schedule.Create
		wasPerturbed = wasPerturbed || includeAll && (!hasOnlyCreates || i <= maxCreatePrefixes) || !previous.WasQuiescent || slices.ContainsFunc(run.Steps, func(step history.Step) bool {
			return step.Actor.Role == history.Fault && step.Action == previous.Action.ID
		})
		if wasPerturbed && next.WasQuiescent {
			actionIDs, wasPerturbed = append(actionIDs, next.Action.ID), false
		}
	}
	return actionIDs
}

// truncateHistory returns run as it was just before the action with the ID actionID.
func truncateHistory(run *history.History, actionID int) *history.History {
	prefix := &history.History{Steps: run.Steps, AppliedActions: run.AppliedActions, End: history.State{}}
	if i := slices.IndexFunc(run.Steps, func(step history.Step) bool { return step.Action == actionID }); i >= 0 {
		prefix.Steps = run.Steps[:i]
	}
	if i := slices.IndexFunc(run.AppliedActions, func(applied history.AppliedAction) bool { return applied.Action.ID == actionID }); i >= 0 {
		prefix.AppliedActions, prefix.Quiescence.Failing = run.AppliedActions[:i], run.AppliedActions[i].Failing
	}
	stepCount := len(prefix.Steps)
	prefix.Reconciles = slices.DeleteFunc(slices.Clone(run.Reconciles), func(reconcile *history.Reconcile) bool { return reconcile.StartStep > stepCount })
	prefix.WatchGaps = slices.DeleteFunc(slices.Clone(run.WatchGaps), func(gap history.WatchGap) bool { return gap.EndStep > stepCount })
	for i := range prefix.Steps {
		for _, change := range prefix.Steps[i].Changes {
			prefix.End.Apply(change)
		}
	}
	return prefix
}
