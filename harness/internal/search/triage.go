package search

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/levelcheck/levelcheck/harness/internal/verdict"
	"github.com/levelcheck/levelcheck/properties"
)

// Triage decides which findings are new, and which accepted findings and advisories really occur. It is not
// safe for concurrent use.
type Triage struct {
	// knownIDs starts with acceptedIDs, and continues with the IDs of reported.
	acceptedIDs, knownIDs []string
	reported              []verdict.Counterexample
	// matchCounts holds, for each of acceptedIDs, the number of schedules with a finding that it covers.
	matchCounts map[string]int
	// requestsByMatch holds the requests that may confirm each accepted finding.
	requestsByMatch map[verdict.KnownFinding][]verdict.Request
	// resultByAdvisoryID holds the earliest schedule that has each advisory.
	resultByAdvisoryID map[string]checkResult
}

// maxRequestsPerMatch bounds the memory and the confirmation time for one accepted finding.
const maxRequestsPerMatch = 1000

// NewTriage returns a Triage for which the findings that acceptedIDs cover do not count.
func NewTriage(acceptedIDs []string) *Triage {
	return &Triage{
		acceptedIDs: acceptedIDs, knownIDs: acceptedIDs, matchCounts: map[string]int{},
		requestsByMatch: map[verdict.KnownFinding][]verdict.Request{}, resultByAdvisoryID: map[string]checkResult{},
	}
}

// ListKnownIDs returns the accepted IDs and the IDs of the reported findings. The caller must not modify it.
func (t *Triage) ListKnownIDs() []string { return t.knownIDs }

// RecordFinding marks the IDs of c as known, and reports whether c is a new bug.
func (t *Triage) RecordFinding(c verdict.Counterexample) bool {
	t.knownIDs = slices.Concat(t.knownIDs, c.AllIDs())
	if slices.ContainsFunc(t.reported, func(other verdict.Counterexample) bool { return isSameBug(c.Finding, other.Finding) }) {
		return false
	}
	t.reported = append(t.reported, c)
	return true
}

// isSameBug reports whether a and b concern the same object, field and source line.
func isSameBug(a, b verdict.Finding) bool {
	subject := strings.TrimPrefix(a.ID, a.Property)
	return a.Source != "" && a.Source == b.Source && subject != "" && subject == strings.TrimPrefix(b.ID, b.Property)
}

// RecordReplay records the accepted findings of a replayed schedule.
func (t *Triage) RecordReplay(replay ReplayResult) {
	t.recordUnconfirmed(checkResult{Verdict: verdict.Verdict{Known: replay.Known}, request: replay.firstRequest})
}

// recordUnconfirmed records the accepted findings and the advisories of result.
func (t *Triage) recordUnconfirmed(result checkResult) {
	for _, pattern := range t.acceptedIDs {
		hasPattern := func(match verdict.KnownFinding) bool { return match.Pattern == pattern }
		if slices.ContainsFunc(result.Known, hasPattern) && !slices.ContainsFunc(result.countedMatches, hasPattern) {
			t.matchCounts[pattern]++
		}
	}
	for _, match := range result.Known {
		if slices.Contains(t.acceptedIDs, match.Pattern) && len(t.requestsByMatch[match]) < maxRequestsPerMatch {
			t.requestsByMatch[match] = append(t.requestsByMatch[match], result.request)
		}
	}
	for _, advisory := range result.Advisories {
		if earlier, exists := t.resultByAdvisoryID[advisory.ID]; !exists || result.number < earlier.number {
			t.resultByAdvisoryID[advisory.ID] = result
		}
	}
}

// confirmAccepted returns the accepted IDs without which a schedule would fail. Each worker confirms one at a time.
// No check starts after deadline.
func (t *Triage) confirmAccepted(ctx context.Context, workers []verdict.Checker, deadline time.Time) (map[string]verdict.AcceptedMatches, error) {
	confirmedIDs, idleWorkers := make([][]string, len(t.acceptedIDs)), make(chan verdict.Checker, len(workers))
	for _, worker := range workers {
		idleWorkers <- worker
	}
	var group errgroup.Group
	for i, pattern := range t.acceptedIDs {
		if t.matchCounts[pattern] > 0 {
			worker := <-idleWorkers
			group.Go(func() (err error) {
				confirmedIDs[i], err = t.confirmPattern(ctx, worker, pattern, deadline)
				idleWorkers <- worker
				return err
			})
		}
	}
	err := group.Wait()
	matchesByPattern := map[string]verdict.AcceptedMatches{}
	for i, pattern := range t.acceptedIDs {
		if len(confirmedIDs[i]) > 0 {
			matchesByPattern[pattern] = verdict.AcceptedMatches{ScheduleCount: t.matchCounts[pattern], IDs: confirmedIDs[i]}
		}
	}
	return matchesByPattern, err
}

// confirmationAttempt is a request that may confirm the finding with the ID id.
type confirmationAttempt struct {
	id      string
	request verdict.Request
	// rank is the number of smaller requests for that ID.
	rank int
}

// listAttempts alternates between the IDs that pattern covers, because references refute every match of some IDs.
func (t *Triage) listAttempts(pattern string) (attempts []confirmationAttempt) {
	for match, requests := range t.requestsByMatch {
		if match.Pattern != pattern {
			continue
		}
		for rank, request := range slices.SortedStableFunc(slices.Values(requests), func(a, b verdict.Request) int {
			return cmp.Compare(len(a.Schedule.Actions)+len(a.Schedule.Faults), len(b.Schedule.Actions)+len(b.Schedule.Faults))
		}) {
			attempts = append(attempts, confirmationAttempt{match.ID, request, rank})
		}
	}
	slices.SortFunc(attempts, func(a, b confirmationAttempt) int {
		return cmp.Or(cmp.Compare(a.rank, b.rank), cmp.Compare(a.id, b.id))
	})
	return attempts
}

// confirmPattern returns the findings that the accepted ID pattern covers. The oracle does not confirm a known
// finding, so this repeats its requests with the finding unknown, until one fails.
func (t *Triage) confirmPattern(ctx context.Context, worker verdict.Checker, pattern string, deadline time.Time) (confirmedIDs []string, err error) {
	for _, attempt := range t.listAttempts(pattern) {
		// Only the first ID decides whether the entry is obsolete, so a further one gets one cheap check.
		request, isInUse := attempt.request, len(confirmedIDs) > 0
		switch {
		case isInUse && (attempt.rank > 0 || isExpired(deadline)):
			return confirmedIDs, nil
		case isExpired(deadline):
			return []string{attempt.id}, nil // An entry that there was no time to refute must not be called stale.
		case isInUse && request.TimeoutPolicy == verdict.ShortThenLongTimeouts:
			request.TimeoutPolicy = verdict.ShortTimeouts
		}
		request.TargetID, request.IsTargetAccepted, request.CollectSites, request.Detailed = attempt.id, true, false, false
		request.KnownIDs = slices.DeleteFunc(slices.Clone(t.acceptedIDs), func(other string) bool { return other == pattern || properties.MatchesID(other, attempt.id) })
		result, err := runRequest(worker, request)
		if err != nil && ctx.Err() == nil {
			return nil, err
		}
		if _, isConfirmed := result.FindViolation(attempt.id); isConfirmed || ctx.Err() != nil {
			confirmedIDs = append(confirmedIDs, attempt.id)
		}
	}
	return confirmedIDs, nil
}

// confirmAdvisories returns the advisories that also occur with long timeouts, at most one for each pair of
// a schedule and a property. It omits those that it has not started to check by deadline.
func (t *Triage) confirmAdvisories(ctx context.Context, worker verdict.Checker, deadline time.Time) (confirmed []verdict.Finding, err error) {
	for _, id := range slices.Sorted(maps.Keys(t.resultByAdvisoryID)) {
		first := t.resultByAdvisoryID[id]
		if isExpired(deadline) || slices.ContainsFunc(confirmed, func(other verdict.Finding) bool {
			return t.resultByAdvisoryID[other.ID].number == first.number && properties.MatchesID(other.Property, id)
		}) {
			continue
		}
		result, err := worker.Check(verdict.Request{Schedule: first.request.Schedule, TimeoutPolicy: verdict.LongTimeouts, TargetID: id, KnownIDs: t.knownIDs})
		// Omitting an advisory at the deadline is not an error.
		if err != nil && ctx.Err() == nil {
			return nil, err
		}
		confirmed = append(confirmed, slices.DeleteFunc(result.Advisories, func(advisory verdict.Finding) bool { return advisory.ID != id })...)
	}
	return confirmed, nil
}

// removeKnown moves the violations that knownIDs cover to result.Known.
func removeKnown(result verdict.Verdict, knownIDs []string) verdict.Verdict {
	result.Violations = slices.DeleteFunc(slices.Clone(result.Violations), func(violation verdict.Finding) bool {
		finding := properties.Finding{About: strings.TrimPrefix(violation.ID, violation.Property+"/"), Source: violation.Source}
		i := slices.IndexFunc(knownIDs, func(pattern string) bool {
			return pattern == violation.ID || finding.IsCoveredBy(violation.Property, pattern)
		})
		if i >= 0 {
			result.Known = append(result.Known, verdict.KnownFinding{Pattern: knownIDs[i], ID: violation.ID})
		}
		return i >= 0
	})
	return result
}

// runRequest runs request and removes the known violations, which a crashed worker cannot do.
func runRequest(worker verdict.Checker, request verdict.Request) (verdict.Verdict, error) {
	result, err := worker.Check(request)
	return removeKnown(result, request.KnownIDs), err
}
