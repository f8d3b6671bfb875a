package schedule

// Disruption is the mode of a Disrupt action.
type Disruption string

// These modes apply to one running Pod that does not exit by itself. Child.Kind is the kind of the child of Target
// from which the Pod descends, and Child.Name or Child.Index selects among those Pods.
const (
	// DeletePod deletes the Pod, as a node drain does.
	DeletePod Disruption = "delete"
	// EvictPod leaves the Pod in phase Failed with reason Evicted, as node pressure does.
	EvictPod Disruption = "evict"
	// CrashPod makes the Pod's containers exit with code 1 once. They restart, if the restartPolicy allows it.
	CrashPod Disruption = "crash"
	// FailReadiness makes the Pod unready for 10 seconds.
	FailReadiness Disruption = "unready"
)

// These modes apply to the running or next Job that descends from Target, so they may precede its creation.
const (
	// FailJobPod makes one Pod of the Job exit with code 1.
	FailJobPod Disruption = "fail-job-pod"
	// FailJob makes its Pods fail until the Job has failed. Later Jobs succeed.
	FailJob Disruption = "fail-job"
)

// ListDisruptions returns every Disruption.
func ListDisruptions() []Disruption {
	return []Disruption{DeletePod, EvictPod, CrashPod, FailReadiness, FailJobPod, FailJob}
}

// AppliesToJob reports whether d applies to a Job and not to a running Pod.
func (d Disruption) AppliesToJob() bool { return d == FailJobPod || d == FailJob }
