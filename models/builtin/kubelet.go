package builtin

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

const (
	// startupTime is the time from the kubelet's first sync of a Pod to the start of its containers. The Pod stays
	// Pending meanwhile, without a status write.
	startupTime = time.Second
	// containerRunTime is the time that containers take to finish or to stop. It is measured from a timestamp
	// truncated to seconds, so at least one second elapses.
	containerRunTime = 2 * time.Second
	// maxRestarts limits the restarts of a Job's Pod. Any other Pod stays in CrashLoopBackOff after one restart,
	// so that the cluster becomes quiescent.
	maxRestarts     = 20
	sigtermExitCode = 143
)

// runtimeState is what the models know about an object and do not store in it.
type runtimeState struct {
	// startTime is the earliest time at which the Pod's containers start or restart. It is zero before the first sync.
	startTime time.Time
	// unreadyUntil is the end of a readiness failure.
	unreadyUntil       time.Time
	isWaitingForConfig bool
	// remainingFailures is the number of container exits in the Job that will fail.
	remainingFailures int
	// startedJobCount is the number of Jobs that the CronJob has started.
	startedJobCount int
}

// containerState is the state of every container of a Pod.
type containerState struct {
	current, previous corev1.ContainerState
	restartCount      int32
}

func getContainerState(pod *corev1.Pod) containerState {
	if len(pod.Status.ContainerStatuses) == 0 {
		return containerState{}
	}
	first := pod.Status.ContainerStatuses[0]
	return containerState{current: first.State, previous: first.LastTerminationState, restartCount: first.RestartCount}
}

func (state containerState) hasStarted() bool {
	return state.current.Running != nil || state.current.Terminated != nil || state.previous.Terminated != nil
}

func (state containerState) newTerminatedState(code int32) corev1.ContainerState {
	end := &corev1.ContainerStateTerminated{ExitCode: code, Reason: "Completed", StartedAt: nowInSeconds(), FinishedAt: nowInSeconds()}
	if code != 0 {
		end.Reason = "Error"
	}
	if state.current.Running != nil {
		end.StartedAt = state.current.Running.StartedAt
	}
	return corev1.ContainerState{Terminated: end}
}

func (state containerState) newCrashLoopState(code int32) containerState {
	waiting := &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}
	return containerState{current: corev1.ContainerState{Waiting: waiting}, previous: state.newTerminatedState(code), restartCount: state.restartCount + 1}
}

func (c *Controllers) syncPod(o *object) error {
	if o.terminating {
		return c.stopPod(o)
	}
	if !isBound(o) || isFinished(o) {
		return nil
	}
	outcome := c.getPodOutcome(o)
	if outcome == Pending {
		return nil
	}
	pod := decodeAs[corev1.Pod](o)
	state := getContainerState(pod)
	if limit, start := pod.Spec.ActiveDeadlineSeconds, pod.Status.StartTime; limit != nil && start != nil && c.checkDeadline(start.Add(secondsToDuration(*limit))) {
		state.current = state.newTerminatedState(sigtermExitCode)
		updated := c.computePodStatus(pod, state, false)
		updated.Status.Reason, updated.Status.Message = "DeadlineExceeded", "Pod was active on the node longer than the specified deadline"
		return c.updateStatus(o, updated)
	}
	if o.runtime.startTime.IsZero() && pod.Status.StartTime == nil {
		o.runtime.startTime = time.Now().Add(startupTime)
	}
	if !c.checkStartupDeadline(o.runtime.startTime) {
		return nil
	}
	if !state.hasStarted() && c.getConfiguredOutcome(o) == Default {
		if waiting := c.findMissingConfig(pod); waiting != nil {
			o.runtime.isWaitingForConfig = true
			return c.syncPodStatus(o, containerState{current: corev1.ContainerState{Waiting: waiting}}, false)
		}
	}
	return c.runContainers(o, outcome)
}

// runContainers advances the containers of a Pod that may start.
func (c *Controllers) runContainers(o *object, outcome PodFate) error {
	failingJob := c.findFailingJob(o)
	if failingJob != nil {
		outcome = Fail
	}
	restartCount, state := getContainerState(decodeAs[corev1.Pod](o)).restartCount, c.computeNextState(o, outcome)
	err := c.syncPodStatus(o, state, outcome != Fail && state.current.Running != nil && c.checkProbes(o, state.current.Running.StartedAt.Time))
	if failingJob != nil && err == nil && (state.current.Terminated != nil || state.restartCount > restartCount) {
		failingJob.runtime.remainingFailures--
		c.extendDisruption(maxBackoff) // The Job controller retries within that time.
	}
	return err
}

// checkProbes reports whether the probes of the Pod o succeed. The initial delays of startup and readiness probes
// both count from startTime, the start of the containers.
func (c *Controllers) checkProbes(o *object, startTime time.Time) bool {
	pod := decodeAs[corev1.Pod](o)
	var delay time.Duration
	for _, container := range listContainers(pod) {
		delay = max(delay, getInitialDelay(container.StartupProbe), getInitialDelay(container.ReadinessProbe))
	}
	wasReady := getPodCondition(&pod.Status, corev1.ContainersReady).Status == corev1.ConditionTrue
	return c.checkStartupDeadline(o.runtime.unreadyUntil) && (wasReady || delay == 0 || c.checkStartupDeadline(startTime.Add(delay)))
}

// getInitialDelay returns 0 for a nil probe.
func getInitialDelay(probe *corev1.Probe) time.Duration {
	return secondsToDuration(ptr.Deref(probe, corev1.Probe{}).InitialDelaySeconds)
}

func (c *Controllers) computeNextState(o *object, outcome PodFate) containerState {
	pod := decodeAs[corev1.Pod](o)
	state, policy := getContainerState(pod), pod.Spec.RestartPolicy
	var code int32
	if outcome == Fail {
		code = 1
	}
	restartsOnExit := outcome != Ready && (policy == corev1.RestartPolicyAlways || policy == corev1.RestartPolicyOnFailure && outcome == Fail)
	switch {
	case state.current.Waiting != nil && state.previous.Terminated != nil && restartsOnExit:
		if belongsToJob(o) && state.restartCount < maxRestarts && c.checkDeadline(state.previous.Terminated.FinishedAt.Add(computeBackoff(int(state.restartCount)))) {
			return state.newCrashLoopState(code)
		}
	case state.current.Running == nil:
		state.current = corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: nowInSeconds()}}
	case outcome == Ready || !c.checkDeadline(state.current.Running.StartedAt.Add(containerRunTime)):
	case restartsOnExit:
		return state.newCrashLoopState(code)
	default:
		state.current = state.newTerminatedState(code)
	}
	return state
}

// stopPod terminates the containers of a deleted Pod, then deletes it with a grace period of 0.
func (c *Controllers) stopPod(o *object) error {
	pod := decodeAs[corev1.Pod](o)
	grace := secondsToDuration(ptr.Deref(pod.DeletionGracePeriodSeconds, 0))
	switch {
	case isFinished(o) && grace == 0:
		return nil
	case isFinished(o):
		return c.deleteObject(o, metav1.DeleteOptions{GracePeriodSeconds: ptr.To[int64](0)})
	case !isBound(o):
		// In a real cluster the Pod garbage collector does this.
		updated := *pod
		updated.Status.Phase = corev1.PodFailed
		return c.updateStatus(o, &updated)
	case grace > 0 && !c.checkDeadline(getDeletionRequestTime(pod).Add(min(grace, containerRunTime))):
		return nil
	}
	// A ready Pod with restartPolicy Always exits with 0. Any other is terminated by SIGTERM.
	state, code := getContainerState(pod), int32(sigtermExitCode)
	if isReady(o) && pod.Spec.RestartPolicy == corev1.RestartPolicyAlways {
		code = 0
	}
	state.current = state.newTerminatedState(code)
	return c.syncPodStatus(o, state, false)
}

func (c *Controllers) syncPodStatus(o *object, state containerState, healthy bool) error {
	pod := decodeAs[corev1.Pod](o)
	updated := c.computePodStatus(pod, state, healthy)
	return updateStatusIfChanged(c, o, updated, &pod.Status, &updated.Status)
}

// computePodStatus returns a copy of pod whose status reports state.
func (c *Controllers) computePodStatus(pod *corev1.Pod, state containerState, healthy bool) *corev1.Pod {
	updated := *pod
	status := &updated.Status
	status.Conditions = slices.Clone(status.Conditions)
	status.ObservedGeneration = pod.Generation
	if status.StartTime == nil {
		status.StartTime = ptr.To(nowInSeconds())
	}
	c.assignAddresses(&updated)

	ready, reason := healthy && state.current.Running != nil, "ContainersNotReady"
	switch end := state.current.Terminated; {
	case !state.hasStarted():
		status.Phase = corev1.PodPending
	case end == nil:
		status.Phase = corev1.PodRunning
	case end.ExitCode == 0:
		status.Phase, reason = corev1.PodSucceeded, "PodCompleted"
	default:
		status.Phase, reason = corev1.PodFailed, "PodFailed"
	}
	setContainerStatuses(&updated, state, ready)

	set := func(kind corev1.PodConditionType, isTrue bool, reasonIfFalse string) {
		condition := corev1.PodCondition{Type: kind, Status: toConditionStatus(isTrue), ObservedGeneration: pod.Generation}
		if !isTrue {
			condition.Reason = reasonIfFalse
		}
		setPodCondition(status, condition)
	}
	set(corev1.PodScheduled, true, "")
	set(corev1.PodReadyToStartContainers, state.current.Terminated == nil, "")
	set(corev1.PodInitialized, state.hasStarted() || len(pod.Spec.InitContainers) == 0, "ContainersNotInitialized")
	set(corev1.ContainersReady, ready, reason)
	if ready && slices.ContainsFunc(pod.Spec.ReadinessGates, func(gate corev1.PodReadinessGate) bool {
		return getPodCondition(status, gate.ConditionType).Status != corev1.ConditionTrue
	}) {
		ready, reason = false, "ReadinessGatesNotReady"
	}
	set(corev1.PodReady, ready, reason)
	return &updated
}

func setContainerStatuses(pod *corev1.Pod, podState containerState, ready bool) {
	describe := func(container *corev1.Container, state containerState, ready bool) corev1.ContainerStatus {
		running, delay := state.current.Running, getInitialDelay(container.StartupProbe)
		isStarted := running != nil && (ready || delay == 0 || time.Since(running.StartedAt.Time) >= delay)
		return corev1.ContainerStatus{
			Name: container.Name, Image: container.Image, ImageID: container.Image, Ready: ready, Started: &isStarted,
			State: state.current, LastTerminationState: state.previous, RestartCount: state.restartCount,
		}
	}
	status, start := &pod.Status, *pod.Status.StartTime
	status.ContainerStatuses, status.InitContainerStatuses = nil, nil
	if !podState.hasStarted() && len(pod.Spec.InitContainers) > 0 {
		// The first init container reports why the Pod waits, unless that is a volume.
		initializing := containerState{current: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "PodInitializing"}}}
		if podState.current.Waiting.Message == "" {
			podState = initializing
		}
		for i := range pod.Spec.InitContainers {
			status.InitContainerStatuses = append(status.InitContainerStatuses, describe(&pod.Spec.InitContainers[i], podState, false))
			podState = initializing
		}
	}
	for i := range pod.Spec.Containers {
		status.ContainerStatuses = append(status.ContainerStatuses, describe(&pod.Spec.Containers[i], podState, ready))
	}
	if !podState.hasStarted() {
		return
	}
	for i := range pod.Spec.InitContainers {
		container := &pod.Spec.InitContainers[i]
		state := corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Reason: "Completed", StartedAt: start, FinishedAt: start}}
		if isSidecar(container) && podState.current.Terminated == nil {
			state = corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: start}}
		}
		status.InitContainerStatuses = append(status.InitContainerStatuses, describe(container, containerState{current: state}, true))
	}
}
