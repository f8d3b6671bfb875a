package sim

import (
	"fmt"
	"slices"
	"time"

	"github.com/levelcheck/levelcheck/faults"
	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/harness/schedule"
)

// faultInjector injects a schedule's faults and yields when the run reaches their triggers.
type faultInjector struct {
	schedule schedule.Schedule
	kinds    []faults.Kind
	// world is the template for the faults.World of each fault.
	world           faultWorld
	pendingTriggers []pendingTrigger
	// injections is parallel to schedule.Faults.
	injections []injection
}

// pendingTrigger is a request trigger whose action has been reached.
type pendingTrigger struct {
	schedule.Trigger
	// faultIndex is an index into the schedule's faults, and applies if yieldSteps is nil.
	faultIndex int
	yieldSteps *int
}

// injection records the injection of one fault.
type injection struct {
	// target is nil until the fault is injected.
	target *operatorState
	// requiredKinds lists the kinds that target must watch for the fault to have an effect.
	requiredKinds []string
}

// reachAction injects the faults whose trigger is the action with the ID actionID, and activates the
// triggers for the requests after it.
func (f *faultInjector) reachAction(actionID int) {
	operators := f.world.supervisor.operators
	for i, fault := range f.schedule.Faults {
		switch index := slices.IndexFunc(operators, func(op *operatorState) bool { return op.spec.Name == fault.At.Operator }); {
		case fault.At.Action != actionID || index < 0:
		case fault.At.IsCall():
			f.pendingTriggers = append(f.pendingTriggers, pendingTrigger{Trigger: fault.At, faultIndex: i})
		default:
			f.injectFault(i, operators[index], &pendingRequest{Call: &history.Call{}})
		}
	}
	for _, yield := range f.schedule.Yields {
		if yield.At.Action == actionID {
			f.pendingTriggers = append(f.pendingTriggers, pendingTrigger{Trigger: yield.At, yieldSteps: &yield.Steps})
		}
	}
}

// fireTriggers injects the faults that request triggers, and returns the number of steps that it yields.
func (f *faultInjector) fireTriggers(request *pendingRequest) (yieldSteps int) {
	if f.world.supervisor.recorder.phase != history.Chaos || len(f.pendingTriggers) == 0 {
		return 0
	}
	actual := request.getTrigger()
	remaining := f.pendingTriggers[:0]
	for _, pending := range f.pendingTriggers {
		matches := !request.process.isKilled && pending.Operator == actual.Operator && normalizeVerb(pending.Verb) == normalizeVerb(actual.Verb) &&
			pending.Kind == actual.Kind && pending.Subresource == actual.Subresource && (pending.Owner == "" || pending.Owner == actual.Owner)
		switch {
		case !matches:
			remaining = append(remaining, pending)
		case pending.Skip > 0:
			pending.Skip--
			remaining = append(remaining, pending)
		case pending.yieldSteps != nil:
			yieldSteps += *pending.yieldSteps
		default:
			f.injectFault(pending.faultIndex, request.process.owner, request)
		}
	}
	f.pendingTriggers = remaining
	return yieldSteps
}

// normalizeVerb maps patch and apply to update, so that a saved trigger still matches after a fix
// that replaces one with another.
func normalizeVerb(verb string) string {
	if verb == "patch" || verb == "apply" {
		return "update"
	}
	return verb
}

func (f *faultInjector) injectFault(faultIndex int, op *operatorState, request *pendingRequest) {
	fault, world := f.schedule.Faults[faultIndex], f.world
	recorder := world.supervisor.recorder
	kindIndex := slices.IndexFunc(f.kinds, func(kind faults.Kind) bool { return kind.Name == fault.Kind })
	if kindIndex < 0 {
		recorder.reportError(fmt.Errorf("the schedule has a fault of kind %q, which is not among Config.Faults", fault.Kind))
		return
	}
	op.wasFaulted, op.exitCount = true, 0
	world.injection, world.request = &f.injections[faultIndex], request
	world.injection.target = op
	world.stepIndex = recorder.recordNote(history.Actor{Role: history.Fault, Name: op.spec.Name}, f.kinds[kindIndex].Describe(fault))
	f.kinds[kindIndex].Inject(fault, world)
	world.supervisor.detector.recordPerturbation(time.Now())
}

// listFired returns Outcome.Fired.
func (f *faultInjector) listFired() []bool {
	fired := make([]bool, len(f.injections))
	for i, injected := range f.injections {
		fired[i] = injected.target != nil && !slices.ContainsFunc(injected.requiredKinds, func(kind string) bool { return !injected.target.watchedKinds[kind] })
	}
	return fired
}
