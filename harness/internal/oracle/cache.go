package oracle

import (
	"reflect"
	"slices"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/harness/internal/sim"
	"github.com/levelcheck/levelcheck/harness/schedule"
	"github.com/levelcheck/levelcheck/internal/jsonvalue"
	"github.com/levelcheck/levelcheck/properties"
)

// The cache drops the least recently used sets while it has more than minCachedSets of them and more than
// maxCachedSteps steps. Fresh installs are short, so that many of them outlive their batch.
const minCachedSets, maxCachedSteps = 8, 4000

// referenceCache keeps the references of the most recently used action lists.
type referenceCache struct {
	// sets is ordered from least to most recently used.
	sets []*referenceSet
}

// referenceSet holds the references of one action list.
type referenceSet struct {
	actions    []schedule.Action
	references map[referenceKey]*properties.Reference
	// stepCount is the total length of the histories in references.
	stepCount int
}

type referenceKey struct {
	plan referencePlanKey
	// beforeActionID is the action before which the reference is truncated, or 0 for the whole run.
	beforeActionID int
}

// isSameAction compares the cheap fields first, because reflect.DeepEqual is slow on the bodies of unequal actions.
func isSameAction(a, b schedule.Action) bool {
	return a.Do == b.Do && a.Target == b.Target && jsonvalue.Equal(a.Body, b.Body) && reflect.DeepEqual(a, b)
}

// listSequentialActions returns the applied actions of run, each waiting for quiescence.
func listSequentialActions(run *history.History) []schedule.Action {
	actions := make([]schedule.Action, len(run.AppliedActions))
	for i, applied := range run.AppliedActions {
		actions[i] = applied.Action
		actions[i].AfterWriteCount = nil
	}
	return actions
}

func (c *referenceCache) getSet(actions []schedule.Action) *referenceSet {
	set := &referenceSet{actions: actions, references: map[referenceKey]*properties.Reference{}}
	if i := slices.IndexFunc(c.sets, func(other *referenceSet) bool {
		return slices.EqualFunc(other.actions, set.actions, isSameAction)
	}); i >= 0 {
		set = c.sets[i]
		c.sets = slices.Delete(c.sets, i, i+1)
	}
	c.sets = append(c.sets, set)
	stepCount := 0
	for i, cached := range slices.Backward(c.sets) {
		if stepCount += max(cached.stepCount, 1); stepCount > maxCachedSteps && len(c.sets)-i > minCachedSets {
			c.sets = slices.Delete(c.sets, 0, i+1)
			break
		}
	}
	return set
}

func (s *referenceSet) addReference(key referenceKey, reference *properties.Reference) {
	s.references[key], s.stepCount = reference, s.stepCount+len(reference.Steps)
}

// addIfReference stores run as the first reference if plan is equivalent to that reference's plan.
func (s *referenceSet) addIfReference(plan sim.Plan, run *history.History) {
	isConcurrent := func(action schedule.Action) bool { return action.AfterWriteCount != nil }
	if p := plan.Schedule; p.Seed == ReferenceSeed && len(p.Faults)+len(p.Yields) == 0 && !slices.ContainsFunc(p.Actions, isConcurrent) {
		s.addReference(referenceKey{plan: listSequentialPlans(plan.Timeouts)[0].getKey()}, &properties.Reference{History: run})
	}
}

// getReference returns the cached reference for plan, and runs it if there is none.
func (s *referenceSet) getReference(executor Executor, plan referencePlan) (*properties.Reference, error) {
	key := referenceKey{plan: plan.getKey()}
	if s.references[key] == nil {
		outcome, err := executor.Run(plan.buildPlan(s.actions))
		if err != nil {
			return nil, err
		}
		s.addReference(key, &properties.Reference{History: outcome.History, Interleaving: plan.getInterleaving()})
	}
	return s.references[key], nil
}

// getReferenceBefore returns the reference for plan as it was just before the action with the ID actionID.
func (s *referenceSet) getReferenceBefore(executor Executor, plan referencePlan, actionID int) (*properties.Reference, error) {
	whole, err := s.getReference(executor, plan)
	if err != nil {
		return nil, err
	}
	key := referenceKey{plan: plan.getKey(), beforeActionID: actionID}
	if s.references[key] == nil {
		s.references[key] = &properties.Reference{History: truncateHistory(whole.History, actionID)}
	}
	return s.references[key], nil
}
