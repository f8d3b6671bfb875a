// Package history records what happened in one run, as a plain value.
package history

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/levelcheck/levelcheck/harness/schedule"
	"github.com/levelcheck/levelcheck/models/api"
)

// History is the record of one run.
type History struct {
	Steps []Step
	// AppliedActions lists the user actions that were not skipped.
	AppliedActions []AppliedAction
	// Reconciles lists the observable reconciles, in the order in which they started.
	Reconciles []*Reconcile
	// WatchGaps lists the ranges of steps whose events a relist replaced.
	WatchGaps []WatchGap
	// BackgroundCalls holds one step for each distinct request that Steps omits: lease renewals, and the
	// writes of event broadcasters.
	BackgroundCalls []Step
	// End is the cluster state after the faults ended and before the probes.
	End State
	// Quiescence describes the run at that point.
	Quiescence Quiescence
	// ProbeDuration is the time that the probes took.
	ProbeDuration time.Duration
	// RepeatedProbes lists the probes that were run twice, because the first changed something immediately.
	RepeatedProbes []RepeatedProbe
	// Crashes lists the panics and the exits of operator processes.
	Crashes []Crash
	// InvariantViolation is the first violation of one of the user's invariants, or nil.
	InvariantViolation *InvariantViolation
}

// AppliedAction is a user action that changed the cluster.
type AppliedAction struct {
	Action schedule.Action
	// WasQuiescent is true if the cluster was quiescent, with no active fault, just before the action.
	WasQuiescent bool
	// Step is the index of the step that applied the action.
	Step int
	// Failing is Quiescence.Failing just before the action.
	Failing []*Reconcile
}

// WatchGap is a range of steps whose events of one kind never reached an operator process. The process
// received only their net effect, from a new list.
type WatchGap struct {
	Kind string
	// LabelSelector is that of the watch.
	LabelSelector string
	// The range includes FirstStep and excludes EndStep, which is the step of the new list.
	FirstStep, EndStep int
}

// RepeatedProbe is a probe that ran twice with little or no time between the runs. The fields are step indexes.
type RepeatedProbe struct {
	FirstStep, SecondStep, EndStep int
}

// Role is the type of a step's actor.
type Role string

// The roles in a run.
const (
	User Role = "user"
	// ThirdParty is another writer of the user's objects, such as a deployment tool.
	ThirdParty Role = "third-party"
	Operator   Role = "operator"
	// BuiltIn is one of Kubernetes' built-in controllers.
	BuiltIn Role = "cluster"
	Fault   Role = "FAULT"
	// Harness creates fixtures and starts probes.
	Harness Role = "harness"
)

// Actor identifies who performed a step.
type Actor struct {
	Role Role
	// Name is the name of an operator or of a built-in controller.
	Name string
	// Replica counts from 1 if the operator has several replicas, and is 0 otherwise.
	Replica int
}

// Phase is the part of a run that a step belongs to.
type Phase int

// The phases, in order.
const (
	// Chaos applies the actions and faults, and runs until quiescence.
	Chaos Phase = iota
	// Repeat is the probe that redelivers the cached objects to every handler.
	Repeat
	// Restart is the probe that restarts every operator.
	Restart
)

// Step is a request, a fault or a note.
type Step struct {
	// Time is measured from the start of the run.
	Time  time.Duration
	Phase Phase
	Actor Actor
	// Action is the ID of the latest user action, or 0 before the first.
	Action int
	// Call is the request, or nil. A built-in controller's step has only Changes.
	Call *Call
	// Changes lists what the step committed.
	Changes []api.Change
	// Note describes a step that is not a request.
	Note string
	// FaultEndStep is, for a fault with a duration, the index of the first step after its end, and otherwise 0.
	FaultEndStep int
	// Periodic marks the steps that timers kept causing for as long as the run waited.
	Periodic bool
}

// Call is a request to the API server, to an outside system, or to a handler of package network.
type Call struct {
	// Verb is get, list, watch, create, update, patch, apply, delete or deletecollection.
	Verb string
	Key  api.Key
	// Operation describes a call to a handler, such as "GET 10.0.0.7:8000/status". It is empty for any other call.
	Operation string
	// IsUnhandled is true if such a call failed because no handler matches its address.
	IsUnhandled bool
	// Resource is the plural name in the URL. Only an operator's call to the API server has it.
	Resource    string
	Subresource string
	Body        []byte
	IsDryRun    bool
	// Code is the HTTP status from the server or from a fault, or 0 if there was no response.
	Code    int
	Reason  metav1.StatusReason
	Message string
	// Stored is the object as stored just before the call, or nil.
	Stored api.Object
	// OutcomeUnknown is true if the caller cannot know whether the call was applied.
	OutcomeUnknown bool
	// Reconcile is the reconcile that made the call, or nil if that is unknown.
	Reconcile *Reconcile
	// ReadCount is the number of entries of Reconcile.Reads that preceded the call.
	ReadCount int
	// LeaseHolder is the holder of the operator's lease when the call started, or nil without leader election.
	LeaseHolder *Actor
	// Source is the caller's "file:line". It is recorded only when a finding is traced.
	Source string
	// UndeliveredSteps lists the steps whose changes had not reached the caller's cache. It is recorded only
	// when a finding is traced.
	UndeliveredSteps []int
}

// IsWrite reports whether the call requests a change of a stored object. c may be nil.
func (c *Call) IsWrite() bool {
	return c != nil && schedule.Trigger{Verb: c.Verb}.IsWrite() && c.Operation == "" && !c.isReview()
}

// isReview reports whether the call requests a token or a review, which the server does not store.
func (c *Call) isReview() bool {
	return c.Key.Group == "authentication.k8s.io" || c.Key.Group == "authorization.k8s.io" || c.Subresource == "token"
}

// TCPSubresource is the Subresource of a call that opens a connection to a handler.
const TCPSubresource = "tcp"

// MayChangeHandlerState reports whether the call went to a handler, and is not known to be a read. c may be nil.
func (c *Call) MayChangeHandlerState() bool {
	return c != nil && c.Operation != "" && (c.Verb != "get" || c.Subresource == "exec" || c.Subresource == TCPSubresource)
}

// ListRBACVerbs returns the verbs that a role must grant for the call.
func (c *Call) ListRBACVerbs() []string {
	switch {
	case c.Verb == "apply" && c.Stored == nil && c.Subresource == "":
		return []string{"patch", "create"}
	case c.Verb == "apply":
		return []string{"patch"}
	case c.Verb == "get" && c.Subresource == "exec":
		return []string{"get", "create"} // Since Kubernetes 1.35, an upgrade to WebSocket needs both.
	case c.Verb == "watch" && c.Reconcile == nil:
		return []string{"list", "watch"} // An informer lists on a server without streaming lists.
	}
	return []string{c.Verb}
}

// OK reports whether the server accepted the call.
func (c *Call) OK() bool { return c.Code >= 200 && c.Code < 300 }

// Reconcile is one call of a controller's Reconcile method.
type Reconcile struct {
	// Controller and Subject are the controller's name and the reconciled object, as its logger reports them.
	Controller string
	Subject    api.Key
	// StartStep is the number of steps before the reconcile started.
	StartStep int
	// Reads lists, in order, the object versions that it read from its cache or from the server.
	Reads []Read
	// StartTime and EndTime are measured from the start of the run.
	StartTime, EndTime time.Duration
	Phase              Phase
	// Err is the text of the error that it returned. IsTerminal is true if that error is not retried.
	Err        string
	IsTerminal bool
	// RetryCount is the number of consecutive reconciles of Subject, up to this one, that asked for a retry.
	RetryCount int
}

// Read is one object version that a reconcile has read.
type Read struct {
	UID             types.UID
	ResourceVersion string
}

// Quiescence describes how a run ended after its faults had ended.
type Quiescence struct {
	// HotLoopStart is the index of the first step of a busy period that never ended, or nil.
	HotLoopStart *int
	// Periodic is true if timers were still causing changes when the run stopped waiting.
	Periodic bool
	// PeriodicStart is the index of the first step of the final range of steps that are marked Periodic.
	PeriodicStart int
	// LastPerturbation is the time of the last action, or of the end of the last fault.
	LastPerturbation time.Duration
	// Failing lists the latest reconcile of each object that is still being retried after errors.
	Failing []*Reconcile
	// FailingBeforeRelease is Failing just before the third-party writer removed its last finalizers.
	FailingBeforeRelease []*Reconcile
	// Blocked lists the reconciles that never returned. BlockedSource is a "file:line" at which one blocks.
	Blocked       []*Reconcile
	BlockedSource string
	// UnawaitedRequeue is, in real time, the longest RequeueAfter that the run did not wait for, or 0.
	UnawaitedRequeue time.Duration
	// GoalError is the error of the user's goal at quiescence or after a probe, or nil.
	GoalError error
}

// Crash is a panic or an exit.
type Crash struct {
	// Step is the index of the step that records it.
	Step    int
	Message string
	// Source is the "file:line" in the operator and Function the function there, if known.
	Source, Function string
	// IsAfterFailedRequest is true for an exit of a process whose request a fault had failed or delayed. The
	// process was restarted. Any other crash terminates the run.
	IsAfterFailedRequest bool
}

// InvariantViolation is an error from one of the user's invariants.
type InvariantViolation struct {
	// Step is the index of the step that stored the rejected state.
	Step int
	Err  error
}

// IsEventOrLease reports whether key is that of an Event or a Lease.
func IsEventOrLease(key api.Key) bool {
	return key.Kind == "Event" && (key.Group == "" || key.Group == "events.k8s.io") ||
		key.Kind == "Lease" && key.Group == "coordination.k8s.io"
}

// IsBookkeeping reports whether the step's change to key does not indicate progress: it changes an Event,
// or changes a Lease outside any reconcile, as leader election does.
func (s *Step) IsBookkeeping(key api.Key) bool {
	return IsEventOrLease(key) && (key.Kind == "Event" || s.Actor.Role == Operator && (s.Call == nil || s.Call.Reconcile == nil))
}

// IsTerminated reports whether a crash, a violated invariant or a hot loop ended the run early.
func (h *History) IsTerminated() bool {
	return h.InvariantViolation != nil || h.Quiescence.HotLoopStart != nil ||
		slices.ContainsFunc(h.Crashes, func(crash Crash) bool { return !crash.IsAfterFailedRequest })
}

// The third-party writer adds this finalizer, and sets and removes this annotation to cause a conflict.
const (
	ThirdPartyFinalizer  = "levelcheck.test/bystander"
	ThirdPartyAnnotation = "levelcheck.test/touched"
)
