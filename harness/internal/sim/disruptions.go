package sim

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/harness/schedule"
	"github.com/levelcheck/levelcheck/models/api"
	"github.com/levelcheck/levelcheck/models/builtin"
)

// applyDisruption applies a Disrupt action, and returns what applyAction does. Unless the mode applies to a Job,
// the last step that it records changes the Pod.
func (d *builtInDriver) applyDisruption(action schedule.Action) (schedule.Action, bool) {
	owner, recorder := action.Target.Key(), d.cluster.recorder
	recordNote := func(format string, key api.Key) {
		recorder.recordNote(history.Actor{Role: history.Harness}, fmt.Sprintf(format, key))
	}
	d.mayHaveWork = true
	switch action.Mode {
	case schedule.FailJobPod:
		recordNote("disruption: one Pod of the next Job of %s will fail", owner)
		d.controllers.FailJobPod(owner)
		return action, true
	case schedule.FailJob:
		recordNote("disruption: the next Job of %s will fail", owner)
		d.controllers.FailJob(owner)
		return action, true
	}

	selector := *cmp.Or(action.Child, &schedule.Child{})
	pods := d.controllers.ListRunningPods(owner, selector.Kind)
	if len(pods) == 0 || recorder.state[owner].GetDeletionTimestamp() != nil {
		return action, false
	}
	index := slices.IndexFunc(pods, func(key api.Key) bool { return key.Name == selector.Name })
	if index < 0 {
		index = selector.Index % len(pods)
	}
	pod := pods[index]
	before := recorder.state[pod]
	// Index identifies the Pod in other runs if its name is random.
	if action.Child = (&schedule.Child{Kind: selector.Kind, Index: index}); before.GetGenerateName() == "" {
		action.Child.Name = pod.Name
	}

	var err error
	d.runningName = builtin.Kubelet
	switch action.Mode {
	case schedule.EvictPod:
		recordNote("disruption: node pressure evicts %s", pod)
		err = d.controllers.EvictPod(pod)
	case schedule.CrashPod:
		recordNote("disruption: the containers of %s crash once", pod)
		err = d.controllers.CrashPod(pod)
	case schedule.FailReadiness:
		recordNote("disruption: %s is unready for 10s", pod)
		err = d.controllers.FailReadiness(pod)
	default:
		return action, len(d.cluster.deleteObject(pod, "").Changes) > 0
	}
	// An operator's webhook may reject the kubelet's write.
	return action, err == nil
}
