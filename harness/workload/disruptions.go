package workload

import (
	"slices"

	"pgregory.net/rapid"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/levelcheck/levelcheck/harness/schedule"
	"github.com/levelcheck/levelcheck/internal/sampler"
)

// Disrupt applies mode to the first Pod that descends from a child of obj of childKind, or of any kind if that is
// empty. A mode that applies to a Job affects the running or next Job of obj, so it may precede Create.
func (u User) Disrupt(obj client.Object, childKind string, mode schedule.Disruption) schedule.Action {
	return newDisruption(u.getTarget(obj), childKind, mode)
}

func newDisruption(target schedule.Target, childKind string, mode schedule.Disruption) schedule.Action {
	return schedule.Action{Do: schedule.Disrupt, Target: target, Mode: mode, Child: &schedule.Child{Kind: childKind}}
}

// listModes returns the disruptions for the Pods of a child of workloadKind.
func listModes(workloadKind string) []schedule.Disruption {
	return slices.DeleteFunc(schedule.ListDisruptions(), func(mode schedule.Disruption) bool { return mode.AppliesToJob() != (workloadKind == "Job") })
}

// drawDisruption draws a Disrupt action for the existing object target, whose children of workloadKinds have Pods or
// are Pods.
func drawDisruption(t *rapid.T, target schedule.Target, workloadKinds []string) schedule.Action {
	const indexCount = 6
	kind := sampler.DrawElement(t, workloadKinds...)
	action := newDisruption(target, kind, sampler.DrawElement(t, listModes(kind)...))
	if !action.Mode.AppliesToJob() {
		action.Child.Index = sampler.DrawIndex(t, indexCount)
	}
	return action
}

// listDisruptionSequences returns the sweep's action lists for the Pods of the children of workloadKind. Each contains
// create, which creates their owner.
func listDisruptionSequences(create schedule.Action, workloadKind string) (sequences [][]schedule.Action) {
	for _, mode := range listModes(workloadKind) {
		actions := []schedule.Action{create, newDisruption(create.Target, workloadKind, mode)}
		if mode.AppliesToJob() {
			slices.Reverse(actions) // At quiescence the Job has already finished.
		}
		sequences = append(sequences, actions)
	}
	return sequences
}
