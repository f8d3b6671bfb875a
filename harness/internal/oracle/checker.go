// Package oracle decides whether a schedule violates a property. It runs further references only while a
// property reports a violation, so a passing schedule is cheap and a reported violation is confirmed.
package oracle

import (
	"time"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/harness/internal/coverage"
	"github.com/levelcheck/levelcheck/harness/internal/sim"
	"github.com/levelcheck/levelcheck/harness/internal/verdict"
	"github.com/levelcheck/levelcheck/harness/schedule"
	"github.com/levelcheck/levelcheck/models/api"
	"github.com/levelcheck/levelcheck/properties"
)

// Executor runs plans. *sim.Runner implements it.
type Executor interface {
	Run(sim.Plan) (sim.Outcome, error)
}

// Rules holds the parts of harness.Config that determine a verdict.
type Rules struct {
	Properties     []properties.Property
	Within         time.Duration
	Ignore, Strict []string
	Samples        []api.Object
	Permissions    map[string]*properties.Permissions
}

// Checker computes verdicts in this process, one at a time.
type Checker struct {
	Rules
	Executor Executor

	references referenceCache
}

// Check implements verdict.Checker.
func (c *Checker) Check(request verdict.Request) (verdict.Verdict, error) {
	if request.State != nil {
		return c.checkState(request)
	}
	screeningTimeouts := sim.ShortTimeouts
	if request.TimeoutPolicy == verdict.LongTimeouts {
		if request.Detailed || request.TargetID != "" {
			return c.checkWithPrefixes(request, sim.LongTimeouts)
		}
		screeningTimeouts = sim.PollLimitedTimeouts
	}
	screened, err := c.checkWithPrefixes(request, screeningTimeouts)
	if err != nil || request.TimeoutPolicy == verdict.ShortTimeouts || len(screened.Violations) == 0 {
		return screened, err
	}
	confirmed, err := c.checkWithPrefixes(request, sim.LongTimeouts)
	confirmed.Sites, confirmed.Inventory = screened.Sites, screened.Inventory
	return confirmed, err
}

// ClearCache releases the cached references.
func (c *Checker) ClearCache() { c.references = referenceCache{} }

// checkWithPrefixes checks the schedule and, if it passes, its suspect prefixes.
func (c *Checker) checkWithPrefixes(request verdict.Request, timeouts sim.TimeoutProfile) (verdict.Verdict, error) {
	result, run, err := c.checkSchedule(request, timeouts)
	if err != nil || len(result.Violations) > 0 {
		return result, err
	}
	prefixes, err := c.findSuspectPrefixes(request, timeouts, run, &result)
	for i := 0; i < len(prefixes) && err == nil && len(result.Violations) == 0; i++ {
		request.Schedule, request.CollectSites = prefixes[i], false
		var partial verdict.Verdict
		partial, _, err = c.checkSchedule(request, timeouts)
		result.Violations, result.Trace = partial.Violations, partial.Trace
		addExemptions(&result, partial.Known, partial.Waivers)
	}
	return result, err
}

func (c *Checker) checkSchedule(request verdict.Request, timeouts sim.TimeoutProfile) (verdict.Verdict, *history.History, error) {
	plan := sim.Plan{Schedule: request.Schedule, Timeouts: timeouts, Mode: selectMode(request)}
	outcome, err := c.Executor.Run(plan)
	if err != nil {
		return verdict.Verdict{}, nil, err
	}
	collector := c.newCollector(request, timeouts, outcome.History)
	collector.set.addIfReference(plan, outcome.History)
	evaluated := collector.collectEvidence(plan)
	if collector.err != nil {
		return verdict.Verdict{}, nil, collector.err
	}
	result, err := buildVerdict(request, outcome, evaluated)
	if request.TargetID == "" {
		result.Coverage = coverage.Collect(outcome.History, listFiredFaults(request.Schedule, outcome), c.Samples)
	}
	return result, outcome.History, err
}

func listFiredFaults(s schedule.Schedule, outcome sim.Outcome) (fired []schedule.Fault) {
	for i, hasFired := range outcome.Fired {
		if hasFired {
			fired = append(fired, s.Faults[i])
		}
	}
	return fired
}

func selectMode(request verdict.Request) sim.Mode {
	switch {
	case request.Detailed:
		return sim.Detailed
	case request.CollectSites:
		return sim.CollectSites
	}
	return sim.Probe
}
