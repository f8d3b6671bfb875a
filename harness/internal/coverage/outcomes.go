package coverage

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/models/api"
)

// subject is an unedited sample, or an object of a custom workload.
type subject struct {
	key api.Key
	uid types.UID
	// name is empty in a custom workload, whose names may be unbounded.
	name                   string
	createStep, deleteStep int
	// hasUnobservedWrite is true if an operator wrote it or its child outside any observable reconcile.
	hasUnobservedWrite bool
}

func (c *collector) addUnobservedWrite(change api.Change) {
	for key, live := range c.subjectByKey {
		if key == change.Key || live.uid == history.GetOwnerUID(change.After) {
			live.hasUnobservedWrite = true
		}
	}
}

// addOutcomes adds the outcome of each live subject at each quiescence, up to the first action that does not
// create a sample. An edit such as "paused: true" or a deleted dependency lets even a broken operator return early.
// It returns the description of one failure, or "".
func (c *collector) addOutcomes() (failure string) {
	for _, applied := range c.run.AppliedActions {
		if applied.WasQuiescent {
			failure = selectError(failure, c.addOutcomesAt(applied.Step, ""))
		}
		if !c.isSampleAction(applied.Action) {
			return failure
		}
	}
	crashMessage := ""
	for _, crash := range c.run.Crashes {
		if !crash.IsAfterFailedRequest && c.run.Steps[crash.Step].Phase == history.Chaos {
			crashMessage = cmp.Or(crashMessage, crash.Message)
		}
	}
	return selectError(failure, c.addOutcomesAt(len(c.run.Steps), crashMessage))
}

// addOutcomesAt is addOutcomes for the quiescence, or the crash with crashMessage, that precedes endStep.
func (c *collector) addOutcomesAt(endStep int, crashMessage string) (failure string) {
	for _, s := range c.subjects {
		if s.createStep >= endStep || s.deleteStep < endStep {
			continue
		}
		if hasSucceeded, message := c.findOutcome(s, endStep, crashMessage); hasSucceeded {
			c.facts.Insert(Fact{Type: reconcileSucceeded, Kind: s.key.Kind, Name: s.name})
		} else if message != "" {
			c.facts.Insert(Fact{Type: reconcileFailed, Kind: s.key.Kind, Name: s.name})
			failure = selectError(failure, fmt.Sprintf("%s: %s", s.key, message))
		}
	}
	return failure
}

// findOutcome reports whether any controller has succeeded on s before endStep, and otherwise returns an error, if
// there is one. Successes that only precede a controller's errors do not count: they are steps such as adding a
// finalizer.
func (c *collector) findOutcome(s *subject, endStep int, crashMessage string) (hasSucceeded bool, message string) {
	errorByController := map[string]string{}
	for _, reconcile := range c.run.Reconciles {
		if reconcile.Phase != history.Chaos || reconcile.StartStep <= s.createStep || reconcile.StartStep > endStep || !reconcile.HasSubject(s.key) {
			continue
		}
		err := reconcile.Err
		if slices.Contains(c.run.Quiescence.Blocked, reconcile) {
			err = "the reconcile never returns"
		} else if reconcile.EndTime < reconcile.StartTime { // It was still running at the end.
			err = crashMessage
		}
		if err == "" && errorByController[reconcile.Controller] != "" {
			return true, ""
		}
		errorByController[reconcile.Controller] = err
	}
	for _, err := range errorByController {
		if err == "" {
			return true, ""
		}
		message = selectError(message, err)
	}
	return message == "" && s.hasUnobservedWrite, cmp.Or(message, crashMessage)
}
