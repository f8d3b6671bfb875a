package sim

import (
	"context"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/harness/internal/operator"
	"github.com/levelcheck/levelcheck/models/api"
)

// userChecks evaluates the user's goal and invariants.
type userChecks struct {
	subject *Subject
	cluster *cluster
	// reader is created on first use.
	reader client.Reader
	// hasChangedFixture is true once a user has changed one of subject.MutableFixtures.
	hasChangedFixture bool
}

func (u *userChecks) checkInvariants(step *history.Step, stepIndex int) {
	if step.Actor.Role == history.User && len(step.Changes) > 0 && slices.Contains(u.subject.MutableFixtures, step.Changes[0].Key) {
		u.hasChangedFixture = true
	}
	// A read between two fixtures could start a built-in controller that takes the name of the second.
	if step.Actor.Role == history.Harness || !slices.ContainsFunc(step.Changes, func(change api.Change) bool { return !history.IsEventOrLease(change.Key) }) {
		return
	}
	for _, invariant := range u.subject.Invariants {
		if err, h := u.evaluate(invariant), u.cluster.recorder.history; err != nil && h.InvariantViolation == nil {
			h.InvariantViolation = &history.InvariantViolation{Step: stepIndex, Err: err}
		}
	}
}

func (u *userChecks) checkGoal() {
	if r := u.cluster.recorder; u.subject.Goal != nil && r.history.Quiescence.GoalError == nil && !r.isTerminated() {
		r.history.Quiescence.GoalError = u.evaluate(u.subject.Goal)
	}
}

func (u *userChecks) evaluate(check Check) error {
	if u.hasChangedFixture {
		return nil
	}
	if u.reader == nil {
		reader, err := operator.Env{Scheme: u.subject.Scheme, Mapper: u.subject.Mapper}.NewReader(u.cluster)
		if err != nil {
			u.cluster.recorder.reportError(err)
			return nil
		}
		u.reader = reader
	}
	return check(context.Background(), u.reader)
}
