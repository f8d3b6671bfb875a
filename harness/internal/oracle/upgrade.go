package oracle

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/harness/internal/clusterstate"
	"github.com/levelcheck/levelcheck/harness/internal/secret"
	"github.com/levelcheck/levelcheck/harness/internal/sim"
	"github.com/levelcheck/levelcheck/harness/internal/verdict"
	"github.com/levelcheck/levelcheck/harness/schedule"
	"github.com/levelcheck/levelcheck/models/api"
	"github.com/levelcheck/levelcheck/properties"
)

// upgradeProperties lists the properties that apply to an upgrade, if Rules has them. The others compare a run
// with references that have the same history.
var upgradeProperties = []properties.Property{
	properties.NoPanic, properties.Invariants, properties.RBAC, properties.StatusStored, properties.Convergence, properties.ObservedGeneration, properties.Ownership,
}

// checkState serves a request that has a State. If that has no objects yet, it installs its samples and returns
// the completed state. Otherwise it checks the upgrade from it.
func (c *Checker) checkState(request verdict.Request) (verdict.Verdict, error) {
	if len(request.State.Objects) > 0 {
		return c.checkUpgrade(request)
	}
	plan := newInstallPlan(request.State, 0)
	plan.EndsWithSnapshot = true
	outcome, err := c.Executor.Run(plan)
	if err != nil || outcome.Snapshot == nil {
		return verdict.Verdict{}, cmp.Or(err, errors.New("the install of the samples never becomes quiescent"))
	}
	state := outcome.Snapshot.AddTo(*request.State)
	// An object may hold a copy of a value that its Secret no longer has.
	var secretVersions []api.Object
	for _, step := range outcome.Steps {
		for _, change := range step.Changes {
			if secret.IsSecret(change.Latest()) {
				secretVersions = append(secretVersions, change.Latest())
			}
		}
	}
	inputs := secret.RedactObjects(slices.Concat(state.Fixtures, state.Samples), nil)
	state.Fixtures, state.Samples = inputs[:len(state.Fixtures)], inputs[len(state.Fixtures):]
	encoded, err := json.Marshal(state.WithObjects(secret.RedactObjects(state.ListObjects(), secretVersions)))
	return verdict.Verdict{State: encoded}, err
}

// newInstallPlan returns the plan that installs the user's objects of state, at the time of the saved install.
func newInstallPlan(state *clusterstate.State, seedIndex int) sim.Plan {
	plan := sim.Plan{Schedule: schedule.Schedule{Seed: getReferenceSeed(seedIndex)}, Timeouts: sim.LongTimeouts, Epoch: state.Epoch.Time, Fixtures: state.Fixtures}
	for i, sample := range state.Samples {
		target := schedule.Target{APIVersion: sample.GetAPIVersion(), Kind: sample.GetKind(), Namespace: sample.GetNamespace(), Name: sample.GetName()}
		plan.Schedule.Actions = append(plan.Schedule.Actions, schedule.Action{ID: i + 1, Do: schedule.Create, Target: target, Body: sample.Object})
	}
	return plan
}

// installer runs fresh installs on demand, each once.
type installer struct {
	executor Executor
	state    *clusterstate.State
	installs map[int]*properties.Reference
	// err is the first error of the executor.
	err error
}

func (i *installer) runPlan(plan sim.Plan) *properties.Reference {
	outcome, err := i.executor.Run(plan)
	if i.err = cmp.Or(i.err, err); err != nil {
		return nil
	}
	return &properties.Reference{History: outcome.History}
}

func (i *installer) getInstall(seedIndex int) *properties.Reference {
	if i.installs[seedIndex] == nil {
		i.installs[seedIndex] = i.runPlan(newInstallPlan(i.state, seedIndex))
	}
	return i.installs[seedIndex]
}

// installWithOtherSecrets appends a newline to each value of the user's Secrets, with which most formats still parse.
func (i *installer) installWithOtherSecrets() *properties.Reference {
	state := *i.state
	for _, objects := range []*[]api.Object{&state.Fixtures, &state.Samples} {
		*objects = slices.Clone(*objects)
		for index, object := range *objects {
			if secret.IsSecret(object) {
				(*objects)[index] = secret.RewriteValues(object, appendNewline)
			}
		}
	}
	return i.runPlan(newInstallPlan(&state, 0))
}

func appendNewline(field, _, value string) string {
	if decoded, err := base64.StdEncoding.DecodeString(value); field == "data" && err == nil {
		return base64.StdEncoding.EncodeToString(append(decoded, '\n'))
	}
	return value + "\n"
}

// checkUpgrade starts the operators on request.State, whose fixtures and samples must have no placeholders.
func (c *Checker) checkUpgrade(request verdict.Request) (verdict.Verdict, error) {
	state := request.State
	installs := &installer{executor: c.Executor, state: state, installs: map[int]*properties.Reference{}}
	first := installs.getInstall(0)
	if first == nil {
		return verdict.Verdict{}, installs.err
	}
	// The install has the seed and the clock of the saved one, so its Secrets are valid substitutes.
	var sources []api.Object
	for _, key := range first.End.ListKeys() {
		sources = append(sources, first.End[key])
	}
	plan := newInstallPlan(state, 0)
	plan.Snapshot, plan.IsUpgrade = sim.NewSnapshot(state.WithObjects(secret.RestoreObjects(state.ListObjects(), sources))), true
	if request.Detailed {
		plan.Mode = sim.Detailed
	}
	outcome, err := c.Executor.Run(plan)
	if err != nil {
		return verdict.Verdict{}, err
	}
	if first.Quiescence.GoalError != nil {
		outcome.Quiescence.GoalError = nil // The goal describes the current samples, not the saved ones.
	}

	upgrade := properties.Upgrade{Saved: sliceHistory(outcome.History, plan.Snapshot.StepCount), Install: installs.getInstall}
	upgrade.InstallAndIdle = sync.OnceValue(func() *properties.Reference {
		idle := newInstallPlan(state, 0)
		idle.Mode, idle.IdleDuration = sim.Idle, outcome.Steps[len(outcome.Steps)-1].Time-state.Elapsed.Duration+time.Minute
		return installs.runPlan(idle)
	})
	if slices.ContainsFunc(state.ListObjects(), secret.IsSecret) {
		upgrade.InstallWithOtherSecrets = sync.OnceValue(installs.installWithOtherSecrets)
	}
	rules := c.Rules
	rules.Properties = append(slices.DeleteFunc(slices.Clone(c.Properties), func(p properties.Property) bool {
		return !slices.ContainsFunc(upgradeProperties, func(other properties.Property) bool { return other.Name == p.Name })
	}), upgrade.NewProperty())
	evidence := &properties.Evidence{
		Run: outcome.History, References: []*properties.Reference{first}, Samples: state.Samples, Permissions: c.Permissions, Ignore: c.Ignore, Strict: c.Strict,
		Install: func(_ []schedule.Action, seedIndex int) *properties.Reference { return installs.getInstall(seedIndex) },
	}
	evaluated := evaluator{rules: &rules, knownIDs: sortLongestFirst(request.KnownIDs)}.evaluate(evidence, evaluation{}, selectAll)
	if installs.err != nil {
		return verdict.Verdict{}, installs.err
	}
	return buildVerdict(request, outcome, evaluated.selectRootCauses(request.TargetID))
}

// sliceHistory returns the first stepCount steps of run, and the state after them.
func sliceHistory(run *history.History, stepCount int) *history.History {
	prefix := &history.History{Steps: run.Steps[:stepCount], End: history.State{}}
	for _, step := range prefix.Steps {
		for _, change := range step.Changes {
			prefix.End.Apply(change)
		}
	}
	return prefix
}
