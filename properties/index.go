package properties

import (
	"iter"
	"math"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/harness/schedule"
	"github.com/levelcheck/levelcheck/internal/jsonvalue"
	"github.com/levelcheck/levelcheck/models/api"
)

// never is the step index of an event that did not occur.
const never = math.MaxInt

// historyIndex holds what several properties derive from a history. A reference serves many runs, so each
// part is computed once.
type historyIndex struct {
	*history.History
	// records lists every object that the run created, in order.
	records      []*objectRecord
	recordByUID  map[types.UID]*objectRecord
	recordsByKey map[api.Key][]*objectRecord
	// builtInStatusKinds holds the kinds whose objects a built-in controller changed.
	builtInStatusKinds map[string]bool
	// hasOrphaning is true if a user deleted an object with the Orphan policy.
	hasOrphaning bool

	// These are computed on first use.
	periodicFields   map[periodicField]bool
	cronDrivenFields []periodicField
	endObjects       map[api.Key]*normalizedObject
	snapshot         map[objectGroup]*mergedGroup
	assignedValues   map[string]snapshotField
	childGroups      map[childGroupKey]*childCounts
}

// objectRecord is the lifetime of one object, identified by its UID.
type objectRecord struct {
	key api.Key
	uid types.UID
	// role is that of its creator.
	role history.Role
	// createStep, deleteStep and removeStep are the steps at which it was created, began to terminate and
	// was removed. The last two may be never.
	createStep, deleteStep, removeStep int
	// deletedBy is the role of the actor at deleteStep.
	deletedBy history.Role
	// isOrphaning is true if it was deleted with the Orphan policy.
	isOrphaning bool
	// parent is its owner at creation, or else the object that its creator was reconciling. It may be nil.
	parent *objectRecord
	// adopter is the last owner other than parent that an owner reference named, or nil.
	adopter *objectRecord
	// hasOwnerReference is true if an owner reference named parent.
	hasOwnerReference bool
	// isBookkeeping is true for an Event and for a leader election Lease.
	isBookkeeping bool
	// latest is its last version before the probes, and userVersions the versions that a user wrote.
	latest       api.Object
	userVersions []api.Object
	relativeName string
}

// build indexes run, unless it already has, and returns the index.
func (h *historyIndex) build(run *history.History) *historyIndex {
	if h.History == run {
		return h
	}
	*h = historyIndex{History: run, recordByUID: map[types.UID]*objectRecord{}, recordsByKey: map[api.Key][]*objectRecord{}, builtInStatusKinds: map[string]bool{}}
	for i := range h.Steps {
		for _, change := range h.Steps[i].Changes {
			h.addChange(i, change)
		}
	}
	for _, applied := range h.AppliedActions {
		if action := applied.Action; action.Do == schedule.Delete && action.Propagation == metav1.DeletePropagationOrphan {
			if record := h.findRecordAt(action.Target.Key(), applied.Step); record != nil {
				record.isOrphaning, h.hasOrphaning = true, true
			}
		}
	}
	return h
}

func (h *historyIndex) addChange(stepIndex int, change api.Change) {
	step, record := &h.Steps[stepIndex], h.recordByUID[change.Latest().GetUID()]
	if record == nil {
		record = h.addRecord(stepIndex, change)
	}
	if step.Phase != history.Chaos {
		return
	}
	record.latest = change.Latest()
	if owner := h.recordByUID[history.GetOwnerUID(record.latest)]; owner != nil && owner != record.parent {
		record.adopter = owner
	}
	if record.deleteStep == never && (change.After == nil || isTerminating(change.After)) {
		record.deleteStep, record.deletedBy = stepIndex, step.Actor.Role
	}
	switch {
	case change.After == nil:
		record.removeStep = stepIndex
	case step.Actor.Role == history.User:
		record.userVersions = append(record.userVersions, change.After)
	case step.Actor.Role == history.BuiltIn && change.Before != nil && !isCustomGroup(change.Key.Group):
		h.builtInStatusKinds[change.Key.Kind] = true
	}
}

// providedKinds lists the kinds of which built-in controllers create objects without a step in the history.
var providedKinds = []string{"Node", "ServiceAccount", "ConfigMap"}

func (h *historyIndex) addRecord(stepIndex int, change api.Change) *objectRecord {
	step, object := &h.Steps[stepIndex], change.Latest()
	record := &objectRecord{
		key: change.Key, uid: object.GetUID(), role: step.Actor.Role, latest: object, isBookkeeping: step.IsBookkeeping(change.Key),
		createStep: stepIndex, deleteStep: never, removeStep: never,
	}
	switch uid := history.GetOwnerUID(object); {
	case change.Before != nil && slices.Contains(providedKinds, change.Key.Kind):
		record.role = history.BuiltIn
	case change.Before != nil:
		record.role = history.Harness // The object existed before the first step.
	case uid != "":
		record.parent, record.hasOwnerReference = h.recordByUID[uid], true
	case step.Call != nil:
		record.parent = h.findSubject(step.Call.Reconcile)
	}
	h.records, h.recordByUID[record.uid] = append(h.records, record), record
	h.recordsByKey[record.key] = append(h.recordsByKey[record.key], record)
	return record
}

// findSubject returns the object that reconcile read as its subject, or nil. reconcile may be nil.
func (h *historyIndex) findSubject(reconcile *history.Reconcile) *objectRecord {
	if reconcile == nil {
		return nil
	}
	for _, read := range reconcile.Reads {
		if record := h.recordByUID[read.UID]; record != nil && reconcile.HasSubject(record.key) {
			return record
		}
	}
	return nil
}

func hasRead(reconcile *history.Reconcile, uid types.UID) bool {
	return slices.ContainsFunc(reconcile.Reads, func(read history.Read) bool { return read.UID == uid })
}

// findLastReconcile returns the last reconcile of key before the probes, or nil.
func (h *historyIndex) findLastReconcile(key api.Key) *history.Reconcile {
	for _, reconcile := range slices.Backward(h.Reconciles) {
		if reconcile.Phase == history.Chaos && reconcile.HasSubject(key) {
			return reconcile
		}
	}
	return nil
}

// findRecordAt returns the last object at key that was created up to the step at stepIndex, or nil.
func (h *historyIndex) findRecordAt(key api.Key, stepIndex int) *objectRecord {
	for _, record := range slices.Backward(h.recordsByKey[key]) {
		if record.createStep <= stepIndex {
			return record
		}
	}
	return nil
}

func (h *historyIndex) getRecord(change api.Change) *objectRecord {
	return h.recordByUID[change.Latest().GetUID()]
}

// iterateEnd yields, in order of creation, the objects of the end state other than bookkeeping.
func (h *historyIndex) iterateEnd() iter.Seq2[*objectRecord, api.Object] {
	return func(yield func(*objectRecord, api.Object) bool) {
		for _, record := range h.records {
			if object := h.End[record.key]; object != nil && object.GetUID() == record.uid && !record.isBookkeeping && !yield(record, object) {
				return
			}
		}
	}
}

// iterateChanges yields the changes, other than bookkeeping, from the step at firstStep on, with their step index.
func (h *historyIndex) iterateChanges(firstStep int) iter.Seq2[int, api.Change] {
	return func(yield func(int, api.Change) bool) {
		for i := firstStep; i < len(h.Steps); i++ {
			for _, change := range h.Steps[i].Changes {
				if !h.getRecord(change).isBookkeeping && !yield(i, change) {
					return
				}
			}
		}
	}
}

func (h *historyIndex) hasFaults() bool {
	return slices.ContainsFunc(h.Steps, func(step history.Step) bool { return step.Actor.Role == history.Fault })
}

// getRoot returns the top of the chain of parents, which is usually a user's object.
func (r *objectRecord) getRoot() *objectRecord {
	for r.parent != nil {
		r = r.parent
	}
	return r
}

// descendsFrom reports whether the object, or one in its chain of parents, has key.
func (r *objectRecord) descendsFrom(key api.Key) bool {
	return r != nil && (r.key == key || r.parent.descendsFrom(key))
}

func (r *objectRecord) hasGeneratedName() bool { return r.latest.GetGenerateName() != "" }

func isTerminating(object api.Object) bool {
	return jsonvalue.Get[string](object.Object, "metadata", "deletionTimestamp") != ""
}

// isCustomGroup reports whether group is neither the core group nor one of Kubernetes' own.
func isCustomGroup(group string) bool {
	return strings.Contains(group, ".") && !clientgoscheme.Scheme.IsGroupRegistered(group) && group != "apiextensions.k8s.io"
}

func diffChange(change api.Change) []history.Difference {
	return history.FlattenObject(change.Before).Diff(history.FlattenObject(change.After))
}
