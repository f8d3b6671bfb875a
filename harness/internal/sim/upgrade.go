package sim

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/harness/internal/clusterstate"
	"github.com/levelcheck/levelcheck/internal/manifest"
	"github.com/levelcheck/levelcheck/models/api"
)

// AddTo returns state with the snapshot's objects and elapsed time. It omits Events and leader election Leases.
func (s *Snapshot) AddTo(state clusterstate.State) *clusterstate.State {
	state.Elapsed.Duration = s.Elapsed
	for _, stored := range slices.SortedStableFunc(slices.Values(s.Objects), func(a, b SnapshotObject) int { return cmp.Compare(a.CreateStep, b.CreateStep) }) {
		creation := history.Step{Actor: stored.Creator, Call: &history.Call{Reconcile: stored.Reconcile}}
		if stored.CreateStep != noStep && !creation.IsBookkeeping(api.KeyOf(stored.Object)) {
			state.Objects = append(state.Objects, clusterstate.Entry{Creator: stored.Creator.Role, CreatedFor: s.findSubjectUID(stored.Reconcile), Object: stored.Object})
		}
	}
	return &state
}

// findSubjectUID returns the UID of the object that reconcile read as its subject, or "". reconcile may be nil.
func (s *Snapshot) findSubjectUID(reconcile *history.Reconcile) types.UID {
	if reconcile == nil {
		return ""
	}
	for _, stored := range s.Objects {
		object, subject := stored.Object, reconcile.Subject
		// A custom logger may omit the kind.
		if object.GetName() == subject.Name && object.GetNamespace() == subject.Namespace && cmp.Or(subject.Kind, object.GetKind()) == object.GetKind() &&
			slices.ContainsFunc(reconcile.Reads, func(read history.Read) bool { return read.UID == object.GetUID() }) {
			return object.GetUID()
		}
	}
	return ""
}

// NewSnapshot returns the snapshot of state, with one step for each object.
func NewSnapshot(state *clusterstate.State) *Snapshot {
	snapshot := &Snapshot{Elapsed: state.Elapsed.Duration, StepCount: len(state.Objects), ActionID: len(state.Samples)}
	reconcileByUID := map[types.UID]*history.Reconcile{}
	for i, entry := range state.Objects {
		object := entry.Object
		snapshot.Objects = append(snapshot.Objects, SnapshotObject{Object: object, CreateStep: i, Creator: history.Actor{Role: entry.Creator}, Reconcile: reconcileByUID[entry.CreatedFor]})
		reconcileByUID[object.GetUID()] = &history.Reconcile{Subject: api.KeyOf(object), Reads: []history.Read{{UID: object.GetUID()}}}
	}
	return snapshot
}

// mergeFixtures returns the saved fixtures, and the current ones that have other keys.
func mergeFixtures(saved []api.Object, current []manifest.Document) (fixtures []manifest.Document) {
	isSaved := map[api.Key]bool{}
	for _, object := range saved {
		fixtures, isSaved[api.KeyOf(object)] = append(fixtures, manifest.Document{Source: "the saved fixture " + api.KeyOf(object).String(), Object: object}), true
	}
	return append(fixtures, slices.DeleteFunc(slices.Clone(current), func(fixture manifest.Document) bool { return isSaved[api.KeyOf(fixture.Object)] })...)
}

// upgradeFromSnapshot restores snapshot as the result of the plan's actions, and runs the operators until quiescence.
func (s *simulation) upgradeFromSnapshot(snapshot *Snapshot) {
	if !s.restoreSnapshot(snapshot) {
		return
	}
	h := s.recorder.history
	step := s.recorder.recordNote(history.Actor{Role: history.Harness}, "the operator is upgraded; the earlier steps restore the saved state")
	for _, action := range s.plan.Schedule.Actions {
		h.AppliedActions = append(h.AppliedActions, history.AppliedAction{Action: action, WasQuiescent: true, Step: step})
	}
	s.cluster.createFixtures(slices.DeleteFunc(slices.Clone(s.subject.Fixtures), func(fixture manifest.Document) bool { return slices.Contains(s.plan.Fixtures, fixture.Object) }))
	s.supervisor.restartAll()
	s.loop.isFinal = true
	s.loop.runUntilQuiescent()
	s.recordQuiescence()
}
