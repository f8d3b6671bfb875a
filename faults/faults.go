// Package faults defines the faults that the harness injects. Each default fault occurs in real clusters.
//
// A custom fault is a [Kind] in harness.Config.Faults. Like the built-in ones, it is saved and replayed by name.
package faults

import (
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"pgregory.net/rapid"

	"github.com/levelcheck/levelcheck/harness/schedule"
)

// Kind defines one type of fault.
type Kind struct {
	// Name identifies the kind in saved counterexamples.
	Name string
	// Hits reports whether a fault of this kind can be injected at an injection point.
	Hits func(Site) bool
	// Draw generates a fault for an injection point that Hits accepts. The harness sets its Kind and At.
	Draw func(*rapid.T, Site) schedule.Fault
	// Weight is the relative probability of drawing this kind. Zero means 1.
	Weight int
	// Modes lists the values that a fault's Mode may have, simplest first.
	Modes []string
	// Plainer, if set, returns a simpler fault of another kind, which shrinking tries as a replacement.
	Plainer func(schedule.Fault) schedule.Fault
	// Inject applies the fault. It is called when the fault's trigger fires; for a call, before the server receives
	// the request.
	Inject func(schedule.Fault, World)
	// Describe returns the fault's line in a trace.
	Describe func(schedule.Fault) string
}

// Default returns the kinds that are enabled by default: all except Rewind.
func Default() []Kind {
	return []Kind{
		DroppedWatch, DuplicateEvents, StaleCache, Restart, APIError, LostResponse, Pause,
		Partition, SlowStart, SlowCollection, SlowController, Failover, Latency, ListOrder,
	}
}

// Site is an injection point, recorded in a fault-free run of the same actions.
type Site struct {
	schedule.Trigger
	// Watched is a kind for which the operator receives events here. A user action has one Site for each such kind,
	// and one with Watched empty. For a write, it is the modified kind if the operator watches that.
	Watched string
	// Commits is true for a call that modified the cluster state, or may have modified that of a handler.
	Commits bool
	// HasHandler is true for a call that a handler of package network answers.
	HasHandler bool
	// UsesLeaderElection is true if the operator runs as several replicas.
	UsesLeaderElection bool
	// TriggersGarbageCollection is true if the garbage collector has work after this action.
	TriggersGarbageCollection bool
	// ActiveControllers holds the built-in controllers of Pods and workloads that have work after this action.
	ActiveControllers ControllerSet
	// ListsFromCache is true if the operator lists several objects from its cache after this action.
	ListsFromCache bool
}

// isAction reports whether s is the injection point of a user action itself, not of its watch events.
func (s Site) isAction() bool { return !s.IsCall() && s.Watched == "" }

func (s Site) isReadOrCommit() bool { return s.Commits || s.Verb == "get" || s.Verb == "list" }

// World is the set of operations that a fault can apply to the operator that triggered it. Methods that refer to
// "the call" do nothing if the trigger is a user action.
type World interface {
	// Crash kills the operator process, or the leader among its replicas, and restarts it after downtime.
	Crash(downtime schedule.FaultDuration)
	// Stop is Crash with a graceful shutdown.
	Stop(downtime schedule.FaultDuration)

	// Refuse fails the call with the error, without applying it.
	Refuse(*apierrors.StatusError)
	// BumpResourceVersion makes the third-party writer update the call's object, which changes its resourceVersion.
	BumpResourceVersion()
	// DropResponse applies the call and returns a network error to the caller.
	DropResponse()
	// ReplaceResponse applies the call and returns the error to the caller.
	ReplaceResponse(*apierrors.StatusError)
	// DelayRequest delays the call's request, and DelayResponse its response.
	DelayRequest(schedule.FaultDuration)
	DelayResponse(schedule.FaultDuration)
	// AfterCall runs f after the call is applied and before its response is sent.
	AfterCall(f func())
	// AfterAction runs f after the effects of the current user action are complete.
	AfterAction(f func())

	// DelayEvents buffers the watch events of kind for duration, in order. If onExpiry is not nil, it runs at the
	// end of duration, before the events are delivered.
	DelayEvents(kind string, duration schedule.FaultDuration, onExpiry func())
	// CloseWatches closes the watches of kind. If expired is true, resuming fails with 410 Gone.
	CloseWatches(kind string, expired bool)
	// Resync redelivers the cached objects of kind to its event handlers.
	Resync(kind string)
	// DelayLists delays list and watch requests for kind.
	DelayLists(kind string, duration schedule.FaultDuration)
	// Rewind serves the next initial list of kind from the state after an earlier user action; actions == 1 selects
	// the one before the latest. Later events are delivered after duration.
	Rewind(kind string, actions int, duration schedule.FaultDuration)

	// Partition fails every request and delays every event.
	Partition(schedule.FaultDuration)
	// ExpireLease fails the current leader's requests for Leases, and delays the call even beyond that leader's exit.
	// The duration's Time is for a lease of 15 s, and grows in proportion to a longer one.
	ExpireLease(schedule.FaultDuration)
	// PauseBuiltIn pauses the controller of package builtin that has this name.
	PauseBuiltIn(name string, duration schedule.FaultDuration)

	// SetCommitLatency sets the latency of each committed write for the rest of the run.
	SetCommitLatency(time.Duration)
	// ShuffleLists randomizes the order of cached lists, which are otherwise sorted by name, for the rest of the
	// run.
	ShuffleLists()
}
