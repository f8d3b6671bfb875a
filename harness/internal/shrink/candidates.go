package shrink

import (
	"iter"
	"regexp"
	"slices"
	"time"

	"github.com/levelcheck/levelcheck/faults"
	"github.com/levelcheck/levelcheck/harness/schedule"
	"github.com/levelcheck/levelcheck/internal/jsonvalue"
)

// emitter yields modified copies of a schedule, until yield returns false.
type emitter struct {
	original  schedule.Schedule
	yield     func(schedule.Schedule) bool
	isStopped bool
}

func newCandidateSequence(s schedule.Schedule, emitAll func(*emitter)) iter.Seq[schedule.Schedule] {
	return func(yield func(schedule.Schedule) bool) { emitAll(&emitter{original: s, yield: yield}) }
}

// emitIf yields a copy of the schedule that modify has changed, if isApplicable is true.
func (e *emitter) emitIf(isApplicable bool, modify func(*schedule.Schedule)) {
	if isApplicable && !e.isStopped {
		s := cloneSchedule(e.original)
		modify(&s)
		e.isStopped = !e.yield(s)
	}
}

// ListRemovals yields s without each single fault, yield, action and AfterWriteCount.
func ListRemovals(s schedule.Schedule) iter.Seq[schedule.Schedule] {
	return newCandidateSequence(s, func(e *emitter) {
		for i := range s.Faults {
			e.emitIf(true, func(s *schedule.Schedule) { s.Faults = slices.Delete(s.Faults, i, i+1) })
		}
		for i := range s.Yields {
			e.emitIf(true, func(s *schedule.Schedule) { s.Yields = slices.Delete(s.Yields, i, i+1) })
		}
		for i, a := range slices.Backward(s.Actions) {
			e.emitIf(true, func(s *schedule.Schedule) { removeAction(s, i, false) })
			e.emitIf(a.AfterWriteCount != nil, func(s *schedule.Schedule) { s.Actions[i].AfterWriteCount = nil })
		}
	})
}

// removeAction removes s.Actions[index], and moves its triggers to the next action. It moves them to the
// previous action if toPrevious is true or there is no next one.
func removeAction(s *schedule.Schedule, index int, toPrevious bool) {
	removedActionID, replacementActionID := s.Actions[index].ID, 0
	s.Actions = slices.Delete(s.Actions, index, index+1)
	if toPrevious || index == len(s.Actions) {
		index--
	}
	if index >= 0 {
		replacementActionID = s.Actions[index].ID
	}
	remapTriggers(s, func(at schedule.Trigger) int {
		if at.Action == removedActionID {
			return replacementActionID
		}
		return at.Action
	})
}

func removeActions(s *schedule.Schedule, shouldRemove func(int, schedule.Action) bool) {
	for i, a := range slices.Backward(slices.Clone(s.Actions)) {
		if shouldRemove(i, a) {
			removeAction(s, i, false)
		}
	}
}

// removeChunks yields s without all faults, without each target's actions, and without ranges of actions.
func removeChunks(s schedule.Schedule) iter.Seq[schedule.Schedule] {
	return newCandidateSequence(s, func(e *emitter) {
		e.emitIf(len(s.Faults)+len(s.Yields) > 1, func(s *schedule.Schedule) { s.Faults, s.Yields = nil, nil })
		var targets []schedule.Target
		for _, a := range s.Actions {
			if !slices.Contains(targets, a.Target) {
				targets = append(targets, a.Target)
			}
		}
		for _, target := range targets {
			e.emitIf(len(targets) > 1, func(s *schedule.Schedule) {
				removeActions(s, func(_ int, a schedule.Action) bool { return a.Target == target })
			})
		}
		for size := len(s.Actions) / 2; size >= 2; size /= 2 {
			for end := len(s.Actions); end >= size; end -= size {
				e.emitIf(true, func(s *schedule.Schedule) {
					removeActions(s, func(i int, _ schedule.Action) bool { return i >= end-size && i < end })
				})
			}
		}
	})
}

// mergeActions yields s with an action removed and others adjusted: its triggers move to the previous action,
// the previous action is removed too, or an edit is merged into its create.
func mergeActions(s schedule.Schedule) iter.Seq[schedule.Schedule] {
	return newCandidateSequence(s, func(e *emitter) {
		for i, a := range slices.Backward(s.Actions) {
			hasTrigger := slices.ContainsFunc(s.Faults, func(f schedule.Fault) bool { return f.At.Action == a.ID })
			e.emitIf(hasTrigger && i > 0 && i < len(s.Actions)-1, func(s *schedule.Schedule) { removeAction(s, i, true) })
			e.emitIf(i > 0, func(s *schedule.Schedule) {
				removeActions(s, func(j int, _ schedule.Action) bool { return j == i || j == i-1 })
			})
			createIndex := slices.IndexFunc(s.Actions[:i], func(other schedule.Action) bool { return other.Target == a.Target && other.Do == schedule.Create })
			e.emitIf(createIndex >= 0 && a.Do == schedule.Edit, func(s *schedule.Schedule) {
				s.Actions[createIndex].Body = jsonvalue.Merge(s.Actions[createIndex].Body, a.Body)
				removeAction(s, i, true)
			})
		}
	})
}

// findKind returns the zero Kind if sh.Faults does not contain the kind of f.
func (sh Shrinker) findKind(f schedule.Fault) faults.Kind {
	if i := slices.IndexFunc(sh.Faults, func(kind faults.Kind) bool { return kind.Name == f.Kind }); i >= 0 {
		return sh.Faults[i]
	}
	return faults.Kind{}
}

func (sh Shrinker) simplifyFaults(s schedule.Schedule) iter.Seq[schedule.Schedule] {
	return newCandidateSequence(s, func(e *emitter) {
		for i, f := range s.Faults {
			emitFaultIf := func(isApplicable bool, modify func(*schedule.Fault)) {
				e.emitIf(isApplicable, func(s *schedule.Schedule) { modify(&s.Faults[i]) })
			}
			// A trigger at a user action remains valid after any change to the controller.
			emitFaultIf(f.At.IsCall(), func(f *schedule.Fault) { f.At = schedule.Trigger{Action: f.At.Action, Operator: f.At.Operator} })
			emitFaultIf(f.At.Skip > 0, func(f *schedule.Fault) { f.At.Skip = 0 })
			emitFaultIf(f.At.Owner != "", func(f *schedule.Fault) { f.At.Owner = "" })
			kind := sh.findKind(f)
			for _, mode := range kind.Modes[:max(0, slices.Index(kind.Modes, f.Mode))] {
				emitFaultIf(true, func(f *schedule.Fault) { f.Mode = mode })
			}
			if kind.Plainer != nil {
				simpler := kind.Plainer(f)
				emitFaultIf(sh.findKind(simpler).Name != "", func(f *schedule.Fault) { *f = simpler })
			}
			for actions := range f.For.Actions {
				emitFaultIf(true, func(f *schedule.Fault) { f.For.Actions = actions })
			}
			for _, d := range []time.Duration{0, time.Second, 10 * time.Second, time.Minute} {
				emitFaultIf(d < f.For.Time.Duration, func(f *schedule.Fault) { f.For.Time.Duration = d })
			}
		}
		for i, y := range s.Yields {
			e.emitIf(y.Steps > 1, func(s *schedule.Schedule) { s.Yields[i].Steps-- })
		}
	})
}

// numberSuffixPattern matches the suffix that distinguishes further instances of a sample from the first.
var numberSuffixPattern = regexp.MustCompile(`\b-\d$`)

func replaceTarget(s *schedule.Schedule, original, to schedule.Target) {
	for i := range s.Actions {
		if s.Actions[i].Target == original {
			s.Actions[i].Target = to
		}
	}
	for i := range s.Faults {
		if at := &s.Faults[i].At; at.Owner == original.Name {
			at.Owner = to.Name
		}
	}
}

func simplifyActions(s schedule.Schedule) iter.Seq[schedule.Schedule] {
	return newCandidateSequence(s, func(e *emitter) {
		for i, a := range s.Actions {
			e.emitIf(a.Propagation != "", func(s *schedule.Schedule) { s.Actions[i].Propagation = "" })
			e.emitIf(a.AfterWriteCount != nil && *a.AfterWriteCount > 0, func(s *schedule.Schedule) { s.Actions[i].AfterWriteCount = new(*a.AfterWriteCount - 1) })
			for index := 0; a.Child != nil && index < min(a.Child.Index, 8); index++ {
				e.emitIf(true, func(s *schedule.Schedule) {
					s.Actions[i].Child = new(*a.Child)
					s.Actions[i].Child.Index = index
				})
			}
		}
		for i, a := range s.Actions {
			unsuffixed := a.Target
			unsuffixed.Name = numberSuffixPattern.ReplaceAllString(unsuffixed.Name, "")
			isUsed := slices.ContainsFunc(s.Actions, func(b schedule.Action) bool { return b.Target == unsuffixed })
			isFirstUse := slices.IndexFunc(s.Actions, func(b schedule.Action) bool { return b.Target == a.Target }) == i
			e.emitIf(isFirstUse && !isUsed, func(s *schedule.Schedule) { replaceTarget(s, a.Target, unsuffixed) })
		}
		e.emitIf(s.Seed != 0, func(s *schedule.Schedule) { s.Seed = 0 })
	})
}
