package oracle

import (
	"cmp"
	"slices"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/harness/internal/sim"
	"github.com/levelcheck/levelcheck/harness/internal/verdict"
	"github.com/levelcheck/levelcheck/harness/schedule"
	"github.com/levelcheck/levelcheck/properties"
)

// evidenceCollector runs the references, fresh installs and idle run that the verdict on one run needs.
type evidenceCollector struct {
	executor  Executor
	cache     *referenceCache
	set       *referenceSet
	evaluator evaluator
	request   verdict.Request
	timeouts  sim.TimeoutProfile
	evidence  *properties.Evidence
	// err is the first error of the executor.
	err error
}

func (c *Checker) newCollector(request verdict.Request, timeouts sim.TimeoutProfile, run *history.History) *evidenceCollector {
	collector := &evidenceCollector{
		executor: c.Executor, cache: &c.references, set: c.references.getSet(listSequentialActions(run)),
		evaluator: evaluator{rules: &c.Rules, knownIDs: sortLongestFirst(request.KnownIDs)}, request: request, timeouts: timeouts,
	}
	collector.evidence = &properties.Evidence{
		Run: run, Install: collector.runInstall, Samples: c.Samples, Permissions: c.Permissions, Within: c.Within, Ignore: c.Ignore, Strict: c.Strict,
	}
	return collector
}

// sortLongestFirst makes the most specific entry of patterns match first, so that it is not reported as unused.
func sortLongestFirst(patterns []string) []string {
	return slices.SortedStableFunc(slices.Values(patterns), func(a, b string) int { return len(b) - len(a) })
}

func (c *evidenceCollector) runInstall(actions []schedule.Action, seedIndex int) *properties.Reference {
	install, err := c.cache.getSet(actions).getReference(c.executor, referencePlan{seed: getReferenceSeed(seedIndex), timeouts: c.timeouts})
	c.err = cmp.Or(c.err, err)
	return install
}

// addReference appends reference to the evidence, and reports whether err is nil.
func (c *evidenceCollector) addReference(reference *properties.Reference, err error) bool {
	if c.err = cmp.Or(c.err, err); c.err == nil {
		c.evidence.References = append(c.evidence.References, reference)
	}
	return c.err == nil
}

// listUnresolved returns the violations that must be confirmed before the verdict is returned.
func (c *evidenceCollector) listUnresolved(result evaluation) []candidateFinding {
	isTarget := func(candidate candidateFinding) bool { return candidate.id == c.request.TargetID }
	switch {
	case c.request.TargetID == "" || c.request.Detailed:
		return result.violations
	case slices.ContainsFunc(result.violations, isTarget):
		// A violation that explains the target may be refuted, which makes the target a root cause.
		return slices.DeleteFunc(slices.Clone(result.violations), func(candidate candidateFinding) bool {
			return !isTarget(candidate) && !slices.ContainsFunc(result.violations, func(target candidateFinding) bool {
				return isTarget(target) && properties.Explains(&candidate.Finding, &target.Finding, candidate.position < target.position)
			})
		})
	}
	// An advisory is confirmed only when it is about to be printed.
	return slices.DeleteFunc(slices.Clone(result.advisories), func(candidate candidateFinding) bool { return !isTarget(candidate) })
}

// singleEvaluationCount is the number of references that are certain to be evaluated one at a time.
const singleEvaluationCount = 16

func selectAll(*properties.Property) bool { return true }

// collectEvidence evaluates the run of plan, and adds references until no violation is left or all have been tried.
func (c *evidenceCollector) collectEvidence(plan sim.Plan) evaluation {
	run, first := c.evidence.Run, listSequentialPlans(c.timeouts)[0]
	if !c.addReference(c.set.getReference(c.executor, first)) {
		return evaluation{}
	}
	result := c.evaluator.evaluate(c.evidence, evaluation{}, selectAll)
	unresolved := c.listUnresolved(result)
	isUnresolved := func(p *properties.Property) bool {
		return slices.ContainsFunc(unresolved, func(candidate candidateFinding) bool { return candidate.property == p })
	}
	if run.ProbeDuration > 0 && slices.ContainsFunc(unresolved, func(candidate candidateFinding) bool { return run.Steps[candidate.Step].Phase != history.Chaos }) {
		idle, err := c.executor.Run(sim.Plan{Schedule: plan.Schedule, Timeouts: plan.Timeouts, Mode: sim.Idle, IdleDuration: run.ProbeDuration})
		c.evidence.Idle, c.err = idle.History, cmp.Or(c.err, err)
		result = c.evaluator.evaluate(c.evidence, result, isUnresolved)
		unresolved = c.listUnresolved(result)
	}
	needsReferences := func() bool {
		return run.Quiescence.HotLoopStart == nil && slices.ContainsFunc(unresolved, func(candidate candidateFinding) bool { return candidate.property.Compares })
	}
	if needsReferences() {
		plans := planReferences(run, c.timeouts)[1:]
		if c.request.IsTargetAccepted && c.timeouts == sim.LongTimeouts {
			plans = plans[:len(plans)-extraSeedCount]
		}
		for len(plans) > 0 && needsReferences() {
			// An evaluation reads every reference, so one after each of hundreds would take quadratic time.
			count := min(len(plans), max(1, (len(c.evidence.References)-singleEvaluationCount)/4))
			for _, next := range plans[:count] {
				if !c.addReference(c.set.getReference(c.executor, next)) {
					return evaluation{}
				}
			}
			plans, result = plans[count:], c.evaluator.evaluate(c.evidence, result, isUnresolved)
			unresolved = c.listUnresolved(result)
		}
	}
	return result.selectRootCauses(c.request.TargetID)
}

// evaluatePrefix evaluates the run as it was just before the action with the ID actionID, against the
// sequential references.
func (c *evidenceCollector) evaluatePrefix(actionID int) (result evaluation) {
	c.evidence.Run = truncateHistory(c.evidence.Run, actionID)
	for i, plan := range listSequentialPlans(c.timeouts) {
		if i > 0 && len(result.violations) == 0 || !c.addReference(c.set.getReferenceBefore(c.executor, plan, actionID)) {
			break
		}
		result = c.evaluator.evaluate(c.evidence, evaluation{}, func(p *properties.Property) bool { return p.Compares })
	}
	return result
}
