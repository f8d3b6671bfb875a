package sim

import (
	"slices"
	"time"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/harness/schedule"
	"github.com/levelcheck/levelcheck/models/api"
)

// actionDriver decides when each user action is applied.
type actionDriver struct {
	plan      Plan
	loop      *eventLoop
	recorder  *recorder
	barrier   *reconcileBarrier
	transport *transport
	applier   *actionApplier
	// writeCountAtAction is transport.writeCount at the latest action.
	writeCountAtAction int
	// actionVersions holds the latest resourceVersion after each applied action.
	actionVersions []string
}

// reachAction starts the part of the run that belongs to the action with the ID actionID.
func (d *actionDriver) reachAction(actionID int) {
	d.recorder.actionID, d.writeCountAtAction = actionID, d.transport.writeCount
	d.transport.sites.addActionSites(d.loop.supervisor.operators)
	d.transport.injector.reachAction(actionID)
}

// runAction runs until action is due, and applies it.
func (d *actionDriver) runAction(action schedule.Action) {
	wasQuiescent := d.runUntilDue(action)
	if d.recorder.isTerminated() {
		return
	}
	isCoalesced := slices.Contains(d.plan.CoalescedActionIDs, action.ID)
	if isCoalesced {
		d.barrier.raise()
	}
	failing := d.loop.supervisor.listFailingReconciles()
	d.reachAction(action.ID)
	applyAction := d.applier.applyAction
	if action.Do == schedule.Disrupt {
		applyAction = d.loop.builtIns.applyDisruption
	}
	if applied, ok := applyAction(action); ok {
		h := d.recorder.history
		h.AppliedActions = append(h.AppliedActions, history.AppliedAction{Action: applied, WasQuiescent: wasQuiescent, Step: len(h.Steps) - 1, Failing: failing})
		d.actionVersions = append(d.actionVersions, d.recorder.resourceVersion)
	}
	d.loop.faults.decrementActionCounts()
	d.loop.detector.recordPerturbation(time.Now())
	if !isCoalesced && d.barrier.isRaised() {
		d.loop.runTasks(nil) // The caches sync first, so that the next reconcile sees both actions.
		d.barrier.release()
	}
}

func (d *actionDriver) runUntilDue(action schedule.Action) (isQuiescent bool) {
	if action.AfterWriteCount == nil || d.recorder.actionID == 0 {
		isQuiescent = d.loop.runUntilQuiescent() && !d.barrier.isRaised()
	} else {
		d.loop.runUntilWrite(func() bool { return d.transport.writeCount-d.writeCountAtAction >= *action.AfterWriteCount }, d.plan.Mode == TimerReference)
	}
	if key := action.Target.Key(); action.Do == schedule.Create && d.isCreateBlocked(key) {
		d.barrier.release()
		if isQuiescent = d.loop.runUntilQuiescent(); d.isCreateBlocked(key) && d.loop.faults.isAnyActive() {
			d.loop.faults.expireActionCounts()
			isQuiescent = d.loop.runUntilQuiescent()
		}
	}
	return isQuiescent
}

// isCreateBlocked reports whether a user has to wait before creating the object at key: its kind is not served yet,
// or its predecessor or namespace is being deleted.
func (d *actionDriver) isCreateBlocked(key api.Key) bool {
	return !d.applier.cluster.isServed(key) || slices.ContainsFunc([]api.Key{key, {Kind: "Namespace", Name: key.Namespace}}, func(key api.Key) bool {
		return d.recorder.state[key] != nil && d.recorder.state[key].GetDeletionTimestamp() != nil
	})
}

// finishActions lets all faults end, and removes the third-party writer's remaining finalizers.
func (d *actionDriver) finishActions() {
	d.barrier.release()
	d.loop.faults.isAfterLastAction = true
	d.loop.faults.expireActionCounts()
	hasWaited := false
	for _, applied := range d.recorder.history.AppliedActions {
		key := applied.Action.Target.Key()
		if object := d.recorder.state[key]; object == nil || !slices.Contains(object.GetFinalizers(), history.ThirdPartyFinalizer) {
			continue
		}
		if !hasWaited && d.loop.runUntilQuiescent() {
			d.recorder.history.Quiescence.FailingBeforeRelease = d.loop.supervisor.listFailingReconciles()
		}
		hasWaited = true
		if object := d.recorder.state[key]; object != nil && !d.recorder.isTerminated() {
			d.applier.setThirdPartyFinalizer(object, false)
			d.loop.detector.recordPerturbation(time.Now())
		}
	}
}
