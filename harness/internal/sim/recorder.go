package sim

import (
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/internal/jsonvalue"
	"github.com/levelcheck/levelcheck/models/api"
)

// noStep is the step index of a change that the history omits, such as a lease renewal.
const noStep = -1

// recorder builds the history, and tracks the cluster state that follows from it.
type recorder struct {
	history   *history.History
	state     history.State
	startTime time.Time
	phase     history.Phase
	// actionID is the ID of the latest user action, or 0.
	actionID int
	// resourceVersion is that of the latest change.
	resourceVersion string
	// harnessError terminates the run without a verdict.
	harnessError error
	isClosed     bool
	// changeListeners receive every change, and then stepListeners receive its step.
	changeListeners []func(change api.Change, stepIndex int)
	stepListeners   []func(step *history.Step, stepIndex int)
}

func (r *recorder) countSteps() int { return len(r.history.Steps) }

func (r *recorder) getElapsed() time.Duration { return time.Since(r.startTime) }

// recordBackgroundCall publishes the changes of a request that the history's steps omit.
func (r *recorder) recordBackgroundCall(actor history.Actor, call *history.Call, changes []api.Change) {
	if call.Verb != "" && !slices.ContainsFunc(r.history.BackgroundCalls, func(other history.Step) bool {
		return other.Actor.Name == actor.Name && other.Call.Verb == call.Verb && other.Call.Resource == call.Resource &&
			other.Call.Key.Group == call.Key.Group && other.Call.Key.Namespace == call.Key.Namespace
	}) {
		r.history.BackgroundCalls = append(r.history.BackgroundCalls, history.Step{Actor: actor, Call: call})
	}
	r.publishChanges(changes, noStep)
}

// recordStep appends step to the history, notifies the listeners, and returns the step's index.
func (r *recorder) recordStep(step history.Step) int {
	step.Time, step.Phase, step.Action = r.getElapsed(), r.phase, r.actionID
	index := r.countSteps()
	r.history.Steps = append(r.history.Steps, step)
	r.checkLimits(step.Changes)
	r.publishChanges(step.Changes, index)
	for _, listener := range r.stepListeners {
		listener(&r.history.Steps[index], index)
	}
	return index
}

func (r *recorder) recordNote(actor history.Actor, text string) int {
	return r.recordStep(history.Step{Actor: actor, Note: text})
}

func (r *recorder) publishChanges(changes []api.Change, stepIndex int) {
	for _, change := range changes {
		r.state.Apply(change)
		r.resourceVersion = change.Latest().GetResourceVersion()
		for _, listener := range r.changeListeners {
			listener(change, stepIndex)
		}
	}
}

// isTerminated reports whether the run already has an error or a violation that ends it.
func (r *recorder) isTerminated() bool {
	return r.harnessError != nil || r.history.IsTerminated()
}

// reportError sets harnessError, unless it is already set or the run is closed.
func (r *recorder) reportError(err error) {
	if r.harnessError == nil && !r.isClosed {
		r.harnessError = err
	}
}

func (r *recorder) checkLimits(changes []api.Change) {
	if r.countSteps() > maxSteps {
		r.reportError(fmt.Errorf("one run sent more than %d requests, which is the limit; use fewer or smaller user actions", maxSteps))
	}
	if len(r.state) > maxObjects {
		r.reportError(fmt.Errorf("the cluster holds more than %d objects, which is the limit; use samples that request fewer", maxObjects))
	}
	// Creating that many Pods before failing would take a minute.
	for _, change := range changes {
		if change.Key.Group != appsv1.GroupName || change.Key.Kind != "ReplicaSet" && change.Key.Kind != "StatefulSet" {
			continue
		}
		if replicas := jsonvalue.Get[int64](change.Latest().Object, "spec", "replicas"); replicas > maxObjects {
			r.reportError(fmt.Errorf("%s asks for %d Pods, and the limit is %d objects; use samples that request fewer", change.Key, replicas, maxObjects))
		}
	}
}
