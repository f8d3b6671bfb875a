package sim

import (
	"slices"
	"time"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/harness/internal/operator"
	"github.com/levelcheck/levelcheck/harness/schedule"
)

// operatorState is the state of one operator across its process starts.
type operatorState struct {
	spec  operator.Spec
	index int
	// replicas holds the latest process of each replica.
	replicas       []*process
	webhookProcess *process
	// leaseHolder is the process that last acquired a lease, and leaseDuration is the duration of that lease.
	leaseHolder   *process
	leaseDuration time.Duration
	// hasUnobservedReconciles is true if the operator writes outside any observable reconcile, so that only
	// a timeout shows quiescence.
	hasUnobservedReconciles bool
	// isPartitionedByBarrier is true while a partition substitutes for the reconcile barrier.
	isPartitionedByBarrier bool
	watchedKinds           map[string]bool
	// wasFaulted is true once a fault was injected. exitCount is the number of exits since the latest one.
	wasFaulted bool
	exitCount  int

	// These count the active faults. The maps are keyed by kind.
	partitionCount                  int
	eventHoldCounts, listHoldCounts map[string]int
	rewinds                         map[string]rewind
}

func newOperatorState(spec operator.Spec, index int) *operatorState {
	return &operatorState{
		spec: spec, index: index, hasUnobservedReconciles: spec.Run != nil, watchedKinds: map[string]bool{},
		eventHoldCounts: map[string]int{}, listHoldCounts: map[string]int{}, rewinds: map[string]rewind{},
	}
}

// getLeader returns the running lease holder, or else the first running replica, or else the first replica.
func (o *operatorState) getLeader() *process {
	if o.leaseHolder != nil && !o.leaseHolder.isKilled {
		return o.leaseHolder
	}
	return o.replicas[max(0, slices.IndexFunc(o.replicas, func(p *process) bool { return !p.isKilled }))]
}

// hasHandler reports whether the operator handles events of kind. Caching a kind does not count.
func (o *operatorState) hasHandler(kind string) bool {
	if o.spec.Run != nil {
		return o.watchedKinds[kind]
	}
	return slices.ContainsFunc(o.replicas, func(p *process) bool { return p.HasHandler(kind) })
}

// webhookReplicaIndex is the replicaIndex of the process that serves an operator's webhooks.
const webhookReplicaIndex = -1

// process is the run's state for one start of an operator.
type process struct {
	*operator.Process
	owner        *operatorState
	actor        history.Actor
	replicaIndex int
	// stopDowntime is set once a graceful stop was requested.
	stopDowntime *schedule.FaultDuration
	isKilled     bool
	// hasWatched is true once a watch was opened, and lostLeaseRequest once a fault failed a lease request.
	hasWatched, lostLeaseRequest bool
	// hasFailedRequest is true once a fault has failed or delayed one of its requests.
	hasFailedRequest bool
	webhookPaths     []string

	pendingRequestCount, requestsAfterKill int
	// leaseBlockCount is the number of active faults that fail its lease requests.
	leaseBlockCount int
	// heldResponses lists the served requests whose responses a fault delays.
	heldResponses []*pendingRequest
	// brokenWatches maps the identity of each watch that a fault closed, until it is reopened, to its state.
	brokenWatches     map[string]brokenWatch
	runningReconciles []runningReconcile
	// requeues is keyed by operator.Reconcile.QueueKey.
	requeues map[string]requeue
}

type brokenWatch struct {
	// undeliveredSteps holds the steps whose events were pending when the watch was closed.
	undeliveredSteps []int
	// firstMissedStep is the first step whose event it has not delivered.
	firstMissedStep int
	// isExpired is true if the watch cannot resume.
	isExpired bool
}

type runningReconcile struct {
	reconcile *operator.Reconcile
	startTime time.Time
	// undeliveredSteps is set only in mode Detailed.
	undeliveredSteps []int
}

// isFaultable reports whether faults apply. They do not apply to webhooks, whose Service has other endpoints.
func (p *process) isFaultable() bool { return p.replicaIndex != webhookReplicaIndex }

func (p *process) isPartitioned() bool { return p.isFaultable() && p.owner.partitionCount > 0 }

// endReconcile removes ended from runningReconciles and updates requeues.
func (p *process) endReconcile(ended *operator.Reconcile, now time.Time) {
	p.runningReconciles = slices.DeleteFunc(p.runningReconciles, func(r runningReconcile) bool { return r.reconcile == ended })
	previous, wasQueued := p.requeues[ended.QueueKey]
	switch {
	case ended.Retry:
		if ended.Record.RetryCount = 1; wasQueued {
			ended.Record.RetryCount += previous.reconcile.Record.RetryCount
		}
		p.requeues[ended.QueueKey] = requeue{reconcile: ended, endTime: now}
	case ended.RequeueAfter > 0:
		p.requeues[ended.QueueKey] = requeue{reconcile: ended, endTime: now}
	case wasQueued && previous.endTime.Add(previous.reconcile.RequeueAfter).After(now):
		// The timer of the previous reconcile may still be set.
	default:
		delete(p.requeues, ended.QueueKey)
	}
}
