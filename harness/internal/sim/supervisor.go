package sim

import (
	"errors"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/harness/internal/operator"
	"github.com/levelcheck/levelcheck/harness/internal/stack"
	"github.com/levelcheck/levelcheck/harness/schedule"
)

// supervisor starts, kills and restarts operator processes, as a kubelet does.
type supervisor struct {
	scheduler *scheduler
	recorder  *recorder
	detector  *quiescenceDetector
	faults    *activeFaults
	watches   *watchHub
	operators []*operatorState
	env       operator.Env
	newHost   func(*process) operator.Host
}

// iterateRunning yields the replicas that have not been killed.
func (s *supervisor) iterateRunning() iter.Seq[*process] {
	return func(yield func(*process) bool) {
		for _, op := range s.operators {
			for _, p := range op.replicas {
				if !p.isKilled && !yield(p) {
					return
				}
			}
		}
	}
}

func (s *supervisor) isAnyRunning(matches func(*process) bool) bool {
	for p := range s.iterateRunning() {
		if matches(p) {
			return true
		}
	}
	return false
}

func (s *supervisor) hasBrokenWatch() bool {
	return s.isAnyRunning(func(p *process) bool { return len(p.brokenWatches) > 0 })
}

// mayHoldMutex reports whether a goroutine may hold a mutex across a pending request, or was killed with one.
func (s *supervisor) mayHoldMutex() bool {
	return s.recorder.isClosed || s.isAnyRunning(func(p *process) bool { return p.pendingRequestCount > 0 })
}

// listFailingReconciles returns the latest reconcile of each request that keeps being retried after errors.
func (s *supervisor) listFailingReconciles() (failing []*history.Reconcile) {
	for p := range s.iterateRunning() {
		for _, queueKey := range slices.Sorted(maps.Keys(p.requeues)) {
			if record := &p.requeues[queueKey].reconcile.Record; record.Err != "" && record.RetryCount >= s.detector.timeouts.minRetries {
				failing = append(failing, record)
			}
		}
	}
	return failing
}

func (s *supervisor) newProcess(op *operatorState, replicaIndex int) *process {
	p := &process{owner: op, replicaIndex: replicaIndex, brokenWatches: map[string]brokenWatch{}, requeues: map[string]requeue{}}
	p.actor = history.Actor{Role: history.Operator, Name: op.spec.Name}
	if op.spec.Replicas > 1 {
		p.actor.Replica = replicaIndex + 1
	}
	p.Process = operator.New(op.spec, s.env, s.newHost(p))
	s.scheduler.hasRunnableGoroutines = true
	return p
}

// restartAll kills any running replicas of each operator, and starts new ones.
func (s *supervisor) restartAll() {
	for _, op := range s.operators {
		for _, p := range op.replicas {
			s.killProcess(p)
		}
		op.replicas = op.replicas[:0]
		for replicaIndex := range op.spec.Replicas {
			s.startReplica(op, replicaIndex)
		}
	}
}

func (s *supervisor) startReplica(op *operatorState, replicaIndex int) {
	s.scheduler.waitIfRunnable() // The goroutines of a killed process terminate first.
	p := s.newProcess(op, replicaIndex)
	op.replicas = slices.Replace(op.replicas, replicaIndex, min(replicaIndex+1, len(op.replicas)), p)
	p.Start()
	s.scheduler.waitUntilBlocked()
	s.detector.recordActivity(time.Now())
}

// killProcess terminates p immediately. A write that a fault delays in flight still reaches the server.
func (s *supervisor) killProcess(p *process) {
	if p == nil || p.isKilled {
		return
	}
	p.isKilled = true
	s.scheduler.tasks = slices.DeleteFunc(s.scheduler.tasks, func(t *task) bool {
		if r := t.request; t.process == p && r != nil && r.requestHoldCount > 0 && r.IsWrite() {
			if !r.outlivesProcess {
				t.isHeld = nil
			}
			return false
		}
		return t.process == p
	})
	for _, request := range p.heldResponses {
		request.OutcomeUnknown = true
	}
	s.watches.closeAll(p)
	p.Kill()
	s.scheduler.hasRunnableGoroutines = true
}

// restartProcess kills p and starts its replacement after downtime.
func (s *supervisor) restartProcess(p *process, downtime schedule.FaultDuration, stepIndex int) {
	if p.isKilled {
		return
	}
	s.killProcess(p)
	s.faults.add(downtime, stepIndex, func() {
		if p.owner.replicas[p.replicaIndex] == p {
			s.recorder.recordNote(p.actor, "starts")
			s.startReplica(p.owner, p.replicaIndex)
		}
	})
}

// resyncHandlers redelivers the cached objects of kind, or of all kinds if kind is empty, to op's handlers.
func (s *supervisor) resyncHandlers(op *operatorState, kind string) {
	if op.spec.Run != nil {
		s.watches.breakWatches(op, kind, true) // Its informers are not accessible, and a relist has the same effect.
		return
	}
	for _, p := range op.replicas {
		if !p.isKilled {
			p.Resync(kind)
			s.scheduler.waitUntilBlocked()
		}
	}
}

// handleExit restarts p if a fault explains its exit, and otherwise records a crash. caller is set for a
// fatal log call, and zero if the main function returned.
func (s *supervisor) handleExit(p *process, err error, caller stack.Frame, hasCommitLatency bool) {
	message := "exits"
	if err != nil {
		message += ": " + err.Error()
	}
	if !s.faults.isAnyActive() {
		p.owner.exitCount++
	}
	_, isSetupError := errors.AsType[*operator.SetupError](err)
	switch {
	case p.stopDowntime != nil:
		s.restartProcess(p, *p.stopDowntime, noStep)
	case isExitExpected(p, caller.Source != "", hasCommitLatency) && p.owner.exitCount <= maxExitsPerFault:
		s.recordCrash(p, history.Crash{Message: message, IsAfterFailedRequest: true}, caller)
		s.restartProcess(p, schedule.NewFaultDuration(0, restartDelay), noStep)
	case isSetupError && s.recorder.actionID == 0:
		s.recorder.reportError(err)
	default:
		if last := p.GetLastError(); last != nil && !strings.Contains(message, last.Error()) {
			message += "; its last error was: " + last.Error()
		}
		s.recordCrash(p, history.Crash{Message: message}, caller)
		s.killProcess(p)
	}
}

// isExitExpected reports whether a fault explains the exit of p. The main function may return after any
// failed request. A fatal log call is expected only during start-up or after the loss of a lease.
func isExitExpected(p *process, isFatal, hasCommitLatency bool) bool {
	wasFaulted := p.isFaultable() && (p.hasFailedRequest || hasCommitLatency)
	return wasFaulted && (!isFatal || !p.hasWatched || p.lostLeaseRequest || hasCommitLatency && p.owner.leaseHolder != nil)
}

func (s *supervisor) recordCrash(p *process, crash history.Crash, caller stack.Frame) {
	crash.Step, crash.Source, crash.Function = s.recorder.countSteps(), caller.Source, caller.Function
	s.recorder.history.Crashes = append(s.recorder.history.Crashes, crash)
	s.recorder.recordNote(p.actor, crash.Message)
}
