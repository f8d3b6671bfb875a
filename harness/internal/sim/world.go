package sim

import (
	"math/rand/v2"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/harness/schedule"
	"github.com/levelcheck/levelcheck/models/outside"
)

// clusterConditions holds the effects of the faults that last for the rest of a run.
type clusterConditions struct {
	commitLatency time.Duration
	// listShuffler is nil while cached lists are sorted by name.
	listShuffler *rand.Rand
}

// faultWorld implements faults.World for one injected fault.
type faultWorld struct {
	supervisor *supervisor
	cluster    *cluster
	builtIns   *builtInDriver
	conditions *clusterConditions
	seed       uint32
	// actionVersions holds the latest resourceVersion after each applied action.
	actionVersions *[]string

	injection *injection
	// request is the triggering request. For an action trigger it is a placeholder with no process.
	request *pendingRequest
	// stepIndex is the step that describes the fault.
	stepIndex int
}

// getTargetProcess returns the process that the fault applies to, or nil before the first start.
func (w faultWorld) getTargetProcess() *process {
	if w.request.process != nil || len(w.injection.target.replicas) == 0 {
		return w.request.process
	}
	return w.injection.target.getLeader()
}

// requireWatch returns kind, and records that the fault has no effect unless the operator watches it.
func (w faultWorld) requireWatch(kind string) string {
	if kind != "" {
		w.injection.requiredKinds = append(w.injection.requiredKinds, kind)
	}
	return kind
}

func (w faultWorld) incrementFor(counter *int, duration schedule.FaultDuration) {
	*counter++
	w.supervisor.faults.add(duration, w.stepIndex, func() { *counter-- })
}

func (w faultWorld) Crash(downtime schedule.FaultDuration) {
	if p := w.getTargetProcess(); p != nil {
		w.supervisor.restartProcess(p, downtime, w.stepIndex)
	}
}

func (w faultWorld) Stop(downtime schedule.FaultDuration) {
	p := w.getTargetProcess()
	if p == nil || p.isKilled || p.stopDowntime != nil {
		return
	}
	p.stopDowntime = &downtime
	p.Stop()
	w.supervisor.scheduler.hasRunnableGoroutines = true
	// A process that is still running when no task is left is killed after the grace period.
	w.AfterAction(func() {
		if !p.isKilled {
			w.supervisor.faults.add(schedule.NewFaultDuration(0, shutdownGracePeriod), w.stepIndex, func() { w.supervisor.restartProcess(p, downtime, w.stepIndex) })
		}
	})
}

func (w faultWorld) Refuse(err *apierrors.StatusError) { w.request.injectedError = err }
func (w faultWorld) DropResponse()                     { w.request.isResponseLost = true }
func (w faultWorld) AfterCall(f func())                { w.request.afterCommit = append(w.request.afterCommit, f) }
func (w faultWorld) AfterAction(f func()) {
	w.supervisor.faults.add(schedule.FaultDuration{}, noStep, f)
}
func (w faultWorld) SetCommitLatency(latency time.Duration) { w.conditions.commitLatency = latency }
func (w faultWorld) ShuffleLists() {
	w.conditions.listShuffler = rand.New(rand.NewPCG(uint64(w.seed), 1))
}

func (w faultWorld) ReplaceResponse(err *apierrors.StatusError) {
	w.request.isResponseLost, w.request.replacementError = true, err
}

func (w faultWorld) DelayRequest(duration schedule.FaultDuration) {
	w.incrementFor(&w.request.requestHoldCount, duration)
}

func (w faultWorld) DelayResponse(duration schedule.FaultDuration) {
	w.incrementFor(&w.request.responseHoldCount, duration)
}

func (w faultWorld) Partition(duration schedule.FaultDuration) {
	w.incrementFor(&w.injection.target.partitionCount, duration)
}

func (w faultWorld) ExpireLease(duration schedule.FaultDuration) {
	p := w.getTargetProcess()
	if p == nil {
		return
	}
	duration.Time.Duration = time.Duration(float64(duration.Time.Duration) * max(1, p.owner.leaseDuration.Seconds()/defaultLeaseDuration.Seconds()))
	w.incrementFor(&p.leaseBlockCount, duration)
	w.DelayRequest(duration)
	// No controller can prevent or notice a late write to an outside system.
	w.request.outlivesProcess = w.request.Key.Group != outside.Group
}

func (w faultWorld) BumpResourceVersion() {
	// The annotation is removed again, so that the end state equals that of a run without the fault.
	for _, value := range []any{"now", nil} {
		w.cluster.patchObject(history.ThirdParty, w.request.Key, "", "", jsonObject{"metadata": jsonObject{"annotations": jsonObject{history.ThirdPartyAnnotation: value}}})
	}
}

func (w faultWorld) Resync(kind string) {
	w.supervisor.resyncHandlers(w.injection.target, w.requireWatch(kind))
}

func (w faultWorld) CloseWatches(kind string, isExpired bool) {
	w.supervisor.watches.breakWatches(w.injection.target, kind, isExpired)
}

func (w faultWorld) DelayEvents(kind string, duration schedule.FaultDuration, beforeEnd func()) {
	w.supervisor.faults.incrementCounter(w.injection.target.eventHoldCounts, w.requireWatch(kind), duration, w.stepIndex, beforeEnd)
}

func (w faultWorld) DelayLists(kind string, duration schedule.FaultDuration) {
	w.supervisor.faults.incrementCounter(w.injection.target.listHoldCounts, kind, duration, w.stepIndex, nil)
}

func (w faultWorld) PauseBuiltIn(name string, duration schedule.FaultDuration) {
	w.supervisor.faults.incrementCounter(w.builtIns.holdCounts, name, duration, w.stepIndex, nil)
}

func (w faultWorld) Rewind(kind string, actionCount int, duration schedule.FaultDuration) {
	if versions := *w.actionVersions; len(versions) > 0 {
		w.injection.target.rewinds[kind] = rewind{versions[max(0, len(versions)-1-actionCount)], duration}
	}
}
