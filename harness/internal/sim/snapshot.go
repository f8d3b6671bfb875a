package sim

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/harness/internal/operator"
	"github.com/levelcheck/levelcheck/models/api"
)

// Snapshot is the end state of a run, in a form that can be sent to another process as JSON.
type Snapshot struct {
	// Objects is sorted by key.
	Objects []SnapshotObject
	// Elapsed, StepCount and ActionID are the run's virtual time, number of steps and last action.
	Elapsed             time.Duration
	StepCount, ActionID int
}

// SnapshotObject is a stored object, with the facts about its creation from which finding IDs are derived.
type SnapshotObject struct {
	Object api.Object
	// CreateStep is noStep if the history omits the creation.
	CreateStep int
	Creator    history.Actor
	Reconcile  *history.Reconcile `json:",omitempty"`
}

// takeSnapshot returns the current state of the run.
func (r *recorder) takeSnapshot() *Snapshot {
	createSteps := map[types.UID]int{}
	for i, step := range slices.Backward(r.history.Steps) {
		for _, change := range step.Changes {
			createSteps[change.Latest().GetUID()] = i
		}
	}
	snapshot := &Snapshot{Elapsed: r.getElapsed(), StepCount: r.countSteps(), ActionID: r.actionID}
	for _, key := range slices.SortedFunc(maps.Keys(r.state), api.Key.Compare) {
		entry := SnapshotObject{Object: r.state[key], CreateStep: noStep}
		if i, exists := createSteps[entry.Object.GetUID()]; exists {
			step := &r.history.Steps[i]
			if entry.CreateStep, entry.Creator = i, step.Actor; step.Call != nil {
				entry.Reconcile = step.Call.Reconcile
			}
		}
		snapshot.Objects = append(snapshot.Objects, entry)
	}
	return snapshot
}

// restoreHistory gives the history as many steps as the snapshot's run had, so that the step indexes of both
// runs agree. Each object appears, in its final version, at the step that created it. stored holds the
// snapshot's objects as the server has stored them.
func (r *recorder) restoreHistory(snapshot *Snapshot, stored []api.Object) {
	r.actionID = snapshot.ActionID
	r.history.Steps = slices.Repeat([]history.Step{{Actor: history.Actor{Role: history.Harness}}}, snapshot.StepCount)
	for i, entry := range snapshot.Objects {
		change := api.Change{Key: api.KeyOf(stored[i]), After: stored[i]}
		if entry.CreateStep != noStep {
			step := &r.history.Steps[entry.CreateStep]
			step.Actor, step.Changes = entry.Creator, append(step.Changes, change)
			step.Call = &history.Call{Verb: "create", Key: change.Key, Code: http.StatusCreated, Reconcile: entry.Reconcile}
		}
		r.publishChanges([]api.Change{change}, entry.CreateStep)
	}
	r.history.End = maps.Clone(r.state)
}

// restoreSnapshot loads snapshot into the empty cluster and the history, and reports whether that succeeded.
func (s *simulation) restoreSnapshot(snapshot *Snapshot) bool {
	s.scheduler.advanceClock(snapshot.Elapsed)
	objects := make([]api.Object, len(snapshot.Objects))
	for i, entry := range snapshot.Objects {
		objects[i] = entry.Object
	}
	err := errors.ErrUnsupported
	if server, ok := s.cluster.Server.(interface{ Restore([]api.Object) error }); ok {
		err = server.Restore(objects)
	}
	if err != nil {
		s.recorder.reportError(fmt.Errorf("restoring a snapshot of the cluster: %w", err))
		return false
	}
	s.recorder.restoreHistory(snapshot, objects)
	// With the original seed, the operator would generate the same random values again.
	operator.SeedRandomSources(^s.plan.Schedule.Seed)
	return true
}

// restartFromSnapshot restores snapshot, and runs the restart probe on it.
func (s *simulation) restartFromSnapshot(snapshot *Snapshot) {
	if !s.restoreSnapshot(snapshot) {
		return
	}
	s.recorder.phase = history.Restart
	s.recorder.recordNote(history.Actor{Role: history.Harness}, "at quiescence, the operator is restarted in a new process")
	s.supervisor.restartAll()
	s.loop.runUntilQuiescent()
}
