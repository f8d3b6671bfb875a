package properties

import (
	"fmt"
	"slices"
	"strings"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/models/api"
)

// class is a set of the types of discrepancy that the built-in properties detect.
type class uint32

const (
	// exitAfterFailure is the exit of a process after a failed request.
	exitAfterFailure class = 1 << iota
	// endlessErrors, stuckFinalizer and noProgress prevent all further work for an object.
	endlessErrors
	stuckFinalizer
	noProgress
	// unmetGoal and slowConvergence come from Config.Goal and Config.Within.
	unmetGoal
	slowConvergence
	// probeChange is a change that a probe caused, and repeatedProbeChange one that a second probe caused again.
	probeChange
	repeatedProbeChange
	// endStateDifference is a difference from every reference, and timingDifference one from some.
	endStateDifference
	timingDifference
	// readoptedOrphan is an orphan that was deleted because the operator restored its owner reference.
	readoptedOrphan
	excessChildren
	excessDeletes
	leakedObject
	// staleState differs from a fresh install because of an earlier spec, and unrepairedDrift because of drift.
	staleState
	unrepairedDrift
	laggingGeneration
	unreadGeneration
	// revertedWrite undid a value that its author had not read.
	revertedWrite
	foreignWrite
	// otherWrite is any other write that a property rejects.
	otherWrite

	// endStateClasses describe the state that a run reached, which an earlier discrepancy may have caused.
	endStateClasses = probeChange | endStateDifference | timingDifference | excessChildren | excessDeletes | leakedObject |
		staleState | unrepairedDrift | laggingGeneration
	// declarableClasses may be intended behavior.
	declarableClasses = endStateClasses | endlessErrors | stuckFinalizer | repeatedProbeChange | readoptedOrphan | revertedWrite | foreignWrite | otherWrite
)

// discrepancy is the part of a built-in property's finding that waivers and Explains evaluate. Each class
// sets only the fields that apply to it.
type discrepancy struct {
	class class
	// object is the object that differs. It belongs to a reference if the run lacks it.
	object *objectRecord
	// path is the field that differs, or empty for the object as a whole.
	path             string
	expected, actual any
	// call is the request that caused the discrepancy, and reconcile the reconcile.
	call      *history.Call
	reconcile *history.Reconcile
	excess    *excess
	// edit compares fresh installs from before and after an edit.
	edit *installComparison
	// isPermanent is true if a reverted value is still missing in the end state, or belonged to another writer.
	isPermanent bool
}

func (d *discrepancy) isDeclarable() bool { return d.class&declarableClasses != 0 }

// newFinding returns a finding about the field at path of object. An empty path stands for the whole object.
func newFinding(class class, object *objectRecord, path, format string, args ...any) Finding {
	finding := Finding{About: formatAbout(object, path), Message: fmt.Sprintf(format, args...), Objects: []api.Key{object.key}}
	finding.class, finding.object, finding.path = class, object, path
	return finding
}

// Explains reports whether effect is a consequence of cause, so that it needs no report of its own. isEarlier
// is true if cause precedes effect in the order of properties and findings.
func Explains(cause, effect *Finding, isEarlier bool) bool {
	isStuck := cause.class&(endlessErrors|stuckFinalizer|noProgress) != 0
	if effect.class == unmetGoal {
		// A goal has no object, except in the text of its error.
		return isStuck && cause.object != nil && slices.Contains(strings.FieldsFunc(effect.Message, isNameSeparator), cause.object.getRoot().key.Name)
	}
	if cause.object == nil || effect.object == nil || effect.class&endStateClasses == 0 {
		return false
	}
	source, target := cause.object, effect.object
	switch {
	case hasPathPrefix(effect.path, "status") && source.key != target.key && source.descendsFrom(target.key):
		return true // An owner's status reports on its children.
	case !isEarlier:
		return false
	case isStuck:
		return source.getRoot().key == target.getRoot().key
	case cause.path == "":
		return isSameChild(source, target) || target.descendsFrom(source.key)
	}
	return source.key == target.key && trimPath(cause.path) == trimPath(effect.path)
}

func isNameSeparator(r rune) bool { return strings.ContainsRune(" \n/\"',:;()[]", r) }

// formatWriter names the actor of step. All replicas and starts of one controller are one writer.
func formatWriter(step *history.Step) string {
	name := step.Actor.Name
	if step.Call != nil && step.Call.Reconcile != nil && step.Call.Reconcile.Controller != "" {
		name = strings.TrimPrefix(name+"/"+step.Call.Reconcile.Controller, "/")
	}
	switch {
	case name == "" && step.Actor.Role == history.ThirdParty:
		return "the third-party writer"
	case name == "":
		return "the " + string(step.Actor.Role)
	case step.Actor.Role == history.BuiltIn:
		return "Kubernetes' " + name + " controller"
	}
	return "controller " + name
}
