package properties

import (
	"slices"
)

// waiver exempts discrepancies that a correct controller cannot avoid, or causes on purpose.
type waiver struct {
	name    string
	classes class
	// isAvoidable is true if a controller can avoid the discrepancy with extra effort. Naming a property in
	// Strict disables its avoidable waivers.
	isAvoidable bool
	applies     func(*Evidence, *discrepancy) bool
}

// waivers is the complete table. The first waiver that applies is counted. docs/properties.md describes each.
var waivers = []waiver{
	{"exit-after-failed-request", exitAfterFailure, false, alwaysApplies},
	{"readoption", readoptedOrphan, false, alwaysApplies},
	{"status-heartbeat", probeChange | repeatedProbeChange, true, isStatusTimestamp},
	{"timer-driven", probeChange | repeatedProbeChange | endStateDifference | timingDifference | excessChildren | excessDeletes | revertedWrite |
		staleState | unrepairedDrift | laggingGeneration, false, isTimerDriven},
	{"orphaning-delete", endlessErrors | unmetGoal | endStateDifference | timingDifference | excessChildren | excessDeletes | leakedObject | staleState | unrepairedDrift, false, followsOrphaning},
	{"lost-event", stuckFinalizer | unmetGoal | slowConvergence | probeChange | endStateDifference | timingDifference, true, followsLostEvent},
	{"inherited-child", endStateDifference | timingDifference | excessDeletes, false, concernsInheritedChild},
	{"contended-child", endStateDifference | timingDifference | excessChildren | excessDeletes | staleState | unrepairedDrift, false, concernsContendedChild},
	{"server-assigned-value", endStateDifference | timingDifference | staleState, false, mirrorsServerAssignedValue},
	{"concurrent-action", timingDifference, true, alwaysApplies},
	{"no-comparable-reference", excessChildren | excessDeletes, false, hasNoComparableReference},
	{"unknown-outcome", excessChildren | excessDeletes, true, isWithinToleratedCount},
	{"replaced-child", excessChildren, true, hasOnlyExpectedNames},
	{"repeated-task", excessDeletes, true, deletesOnlyTasks},
	{"retained-data", leakedObject | staleState | unrepairedDrift | laggingGeneration, false, isRetainedData},
	{"shared-object", leakedObject, false, isSharedObject},
	{"failed-task", endlessErrors | stuckFinalizer | unmetGoal | staleState | unrepairedDrift | laggingGeneration, true, followsFailedTask},
	{"failure-timing", endStateDifference | timingDifference | excessChildren | excessDeletes, false, dependsOnFailureTiming},
	{"unstartable-pod", endStateDifference | timingDifference | staleState | unrepairedDrift, false, concernsUnstartablePod},
	{"finalizer-in-use", stuckFinalizer | endlessErrors, true, isReferencedByLiveObject},
	{"unsatisfiable-spec", endlessErrors | staleState | unrepairedDrift | laggingGeneration, true, hasUnsatisfiableSpec},
	{"reported-refusal", endlessErrors | staleState | unrepairedDrift | laggingGeneration, true, reportsRefusal},
	{"default-backoff", slowConvergence, true, isDefaultBackoff},
	{"transient-revert", revertedWrite, true, func(_ *Evidence, d *discrepancy) bool { return !d.isPermanent }},
	{"predecessor-write", unreadGeneration, false, isMeantForPredecessor},
}

// ListWaivers returns the names of all waivers. Naming one in harness.Config's Strict disables it.
func ListWaivers() (names []string) {
	for _, w := range waivers {
		names = append(names, w.name)
	}
	return names
}

func alwaysApplies(*Evidence, *discrepancy) bool { return true }

// findWaiver returns the name of the first enabled waiver that applies to d, or "".
func findWaiver(e *Evidence, propertyName string, d *discrepancy) string {
	for _, w := range waivers {
		isDisabled := slices.Contains(e.Strict, w.name) || w.isAvoidable && slices.Contains(e.Strict, propertyName)
		if w.classes&d.class != 0 && !isDisabled && w.applies(e, d) {
			return w.name
		}
	}
	return ""
}
