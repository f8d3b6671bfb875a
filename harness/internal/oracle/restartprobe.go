package oracle

import (
	"slices"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/harness/internal/sim"
	"github.com/levelcheck/levelcheck/harness/internal/trace"
	"github.com/levelcheck/levelcheck/harness/internal/verdict"
	"github.com/levelcheck/levelcheck/harness/schedule"
	"github.com/levelcheck/levelcheck/properties"
)

// RestartProbe is the input of a restart in a new process. A restart within one process preserves package
// variables, so only a new process reveals an operator that depends on them.
type RestartProbe struct {
	Snapshot *sim.Snapshot
	// ControlIDs lists the findings of a restart from Snapshot in the process that produced it.
	ControlIDs []string
	// Lines describes the steps before Snapshot, if the request is Detailed.
	Lines []trace.Line `json:",omitempty"`
}

// PrepareRestartProbe runs the request's schedule, and then the control run from its end state. It returns nil
// if the rules lack properties.Idempotence, if either run is terminated early, or if a handler of Config.Network
// may have state, which a new process would lose.
func (c *Checker) PrepareRestartProbe(request verdict.Request) (*RestartProbe, error) {
	if !slices.ContainsFunc(c.Properties, func(p properties.Property) bool { return p.Name == properties.Idempotence.Name }) {
		return nil, nil
	}
	plan := newRestartPlan(request)
	plan.Schedule, plan.EndsWithSnapshot = request.Schedule, true
	original, err := c.Executor.Run(plan)
	if err != nil || original.Snapshot == nil || slices.ContainsFunc(original.Steps, func(step history.Step) bool { return step.Call.MayChangeHandlerState() }) {
		return nil, err
	}
	probe := &RestartProbe{Snapshot: original.Snapshot}
	if request.Detailed {
		probe.Lines = trace.FormatHistory(original.History, 0)
	}
	control, evaluated, err := c.evaluateRestart(request, probe)
	if err != nil || control.IsTerminated() {
		return nil, err
	}
	for i, findings := range evaluated.findingsByProperty {
		for _, finding := range findings {
			probe.ControlIDs = append(probe.ControlIDs, verdict.FormatID(c.Properties[i].Name, finding.About))
		}
	}
	return probe, nil
}

// RunRestartProbe restarts the operators on the probe's snapshot, and returns the findings that the control
// run lacks. The calling process must not have run any schedule.
func (c *Checker) RunRestartProbe(request verdict.Request, probe *RestartProbe) (verdict.Verdict, error) {
	outcome, evaluated, err := c.evaluateRestart(request, probe)
	if err != nil {
		return verdict.Verdict{}, err
	}
	evaluated = evaluated.selectRootCauses(request.TargetID)
	result := verdict.Verdict{Violations: convertFindings(outcome.History, evaluated.violations), Known: evaluated.listKnown()}
	mergeIgnoreHints(result.Violations)
	if request.Detailed && len(evaluated.violations) > 0 {
		focus := trace.Focus{Step: evaluated.violations[0].Step, Objects: evaluated.violations[0].Objects}
		lines := slices.DeleteFunc(trace.FormatHistory(outcome.History, focus.Step), func(line trace.Line) bool { return line.Step < probe.Snapshot.StepCount })
		result.Trace = trace.New(slices.Concat(probe.Lines, lines), focus)
		result.Trace.Logs = outcome.Logs
	}
	return result, nil
}

func newRestartPlan(request verdict.Request) sim.Plan {
	plan := sim.Plan{Schedule: schedule.Schedule{Seed: request.Schedule.Seed}, Timeouts: sim.PollLimitedTimeouts}
	if request.Detailed {
		plan.Mode = sim.Detailed
	}
	return plan
}

// evaluateRestart runs the probe, and evaluates no-panic and idempotence without probe.ControlIDs.
func (c *Checker) evaluateRestart(request verdict.Request, probe *RestartProbe) (sim.Outcome, evaluation, error) {
	plan := newRestartPlan(request)
	plan.Snapshot = probe.Snapshot
	outcome, err := c.Executor.Run(plan)
	if err != nil {
		return outcome, evaluation{}, err
	}
	evidence := &properties.Evidence{Run: outcome.History, References: []*properties.Reference{{History: outcome.History}}, Ignore: c.Ignore, Strict: c.Strict}
	raw := evaluation{findingsByProperty: make([][]properties.Finding, len(c.Properties))}
	for i, p := range c.Properties {
		if p.Name == properties.NoPanic.Name || p.Name == properties.Idempotence.Name {
			raw.findingsByProperty[i] = slices.DeleteFunc(p.Check(evidence), func(finding properties.Finding) bool {
				return slices.Contains(probe.ControlIDs, verdict.FormatID(p.Name, finding.About))
			})
		}
	}
	selectNone := func(*properties.Property) bool { return false }
	return outcome, evaluator{rules: &c.Rules, knownIDs: request.KnownIDs}.evaluate(evidence, raw, selectNone), nil
}
