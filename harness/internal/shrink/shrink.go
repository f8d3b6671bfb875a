// Package shrink minimizes a failing schedule.
package shrink

import (
	"iter"
	"slices"

	"github.com/levelcheck/levelcheck/faults"
	"github.com/levelcheck/levelcheck/harness/schedule"
)

// Shrinker minimizes schedules with respect to a failure predicate.
type Shrinker struct {
	// ReproducesFailure reports whether candidate still fails. valuesChanged is true if an action's body was
	// simplified, which makes an unrelated failure more likely.
	ReproducesFailure func(candidate schedule.Schedule, valuesChanged bool) bool
	// IsExpired reports whether the shrinking deadline has passed.
	IsExpired func() bool
	// Faults defines the simpler modes and kinds of each fault.
	Faults []faults.Kind
}

type candidateGenerator = func(schedule.Schedule) iter.Seq[schedule.Schedule]

// Shrink returns the smallest failing schedule that it finds. isMinimal is true if no single entry of it can
// be removed or simplified, and false if the deadline passed first.
func (sh Shrinker) Shrink(s schedule.Schedule) (shrunk schedule.Schedule, isMinimal bool) {
	passes := []struct {
		generate      candidateGenerator
		valuesChanged bool
	}{{removeChunks, false}, {ListRemovals, false}, {mergeActions, false}, {sh.simplifyFaults, false}, {simplifyActions, false}, {simplifyValues, true}}
	for pass, unchangedPassCount := 0, 0; unchangedPassCount < len(passes); pass, unchangedPassCount = (pass+1)%len(passes), unchangedPassCount+1 {
		// After a success, the following candidate has the same index, so the index does not advance.
		for candidateIndex := 0; ; {
			candidate, ok := getCandidate(passes[pass].generate(s), candidateIndex)
			switch {
			case !ok:
			case sh.IsExpired():
				return renumberActions(s), false
			case sh.ReproducesFailure(candidate, passes[pass].valuesChanged):
				s, unchangedPassCount = candidate, -1
				continue
			default:
				candidateIndex++
				continue
			}
			break
		}
	}
	return renumberActions(s), true
}

func getCandidate(candidates iter.Seq[schedule.Schedule], index int) (schedule.Schedule, bool) {
	for s := range candidates {
		if index--; index < 0 {
			return s, true
		}
	}
	return schedule.Schedule{}, false
}

func cloneSchedule(s schedule.Schedule) schedule.Schedule {
	s.Actions, s.Faults, s.Yields = slices.Clone(s.Actions), slices.Clone(s.Faults), slices.Clone(s.Yields)
	return s
}

// remapTriggers sets the action of each trigger in s to the result of getActionID.
func remapTriggers(s *schedule.Schedule, getActionID func(schedule.Trigger) int) {
	for i := range s.Faults {
		s.Faults[i].At.Action = getActionID(s.Faults[i].At)
	}
	for i := range s.Yields {
		s.Yields[i].At.Action = getActionID(s.Yields[i].At)
	}
}

// renumberActions returns a copy of s whose action IDs are consecutive from 1.
func renumberActions(s schedule.Schedule) schedule.Schedule {
	s = cloneSchedule(s)
	newIDByOldID := map[int]int{}
	for i := range s.Actions {
		newIDByOldID[s.Actions[i].ID], s.Actions[i].ID = i+1, i+1
	}
	remapTriggers(&s, func(at schedule.Trigger) int { return newIDByOldID[at.Action] })
	return s
}
