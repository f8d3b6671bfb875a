package history

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/levelcheck/levelcheck/internal/jsonvalue"
	"github.com/levelcheck/levelcheck/models/api"
)

// GetOwnerUID returns the UID of object's controller, or else of its first owner, or "".
func GetOwnerUID(object api.Object) types.UID {
	references := jsonvalue.Get[[]any](object.Object, "metadata", "ownerReferences")
	if len(references) == 0 {
		return ""
	}
	controller := slices.IndexFunc(references, func(reference any) bool { return jsonvalue.Get[bool](reference, "controller") })
	return types.UID(jsonvalue.Get[string](references[max(0, controller)], "uid"))
}

// HasSubject reports whether key names the reconcile's subject. A custom logger may omit the kind.
func (r *Reconcile) HasSubject(key api.Key) bool {
	return key.Name == r.Subject.Name && key.Namespace == r.Subject.Namespace && (r.Subject.Kind == "" || r.Subject.Kind == key.Kind)
}

// Lineage records who created each object of a run, and for which other object.
type Lineage map[types.UID]Origin

// Origin describes the creation of an object.
type Origin struct {
	Key  api.Key
	Role Role
	// Parent is its owner at creation, or else the object that its creator was reconciling. It may be empty.
	Parent types.UID
}

// AddStep records the objects that step created.
func (l Lineage) AddStep(step *Step) {
	for _, change := range step.Changes {
		if change.Before != nil || step.IsBookkeeping(change.Key) {
			continue
		}
		origin := Origin{Key: change.Key, Role: step.Actor.Role, Parent: GetOwnerUID(change.After)}
		if origin.Parent == "" && step.Call != nil && step.Call.Reconcile != nil {
			reconcile := step.Call.Reconcile
			if i := slices.IndexFunc(reconcile.Reads, func(read Read) bool { return reconcile.HasSubject(l[read.UID].Key) }); i >= 0 {
				origin.Parent = reconcile.Reads[i].UID
			}
		}
		l[change.After.GetUID()] = origin
	}
}

// DescendsFrom reports whether ancestor is in the chain of parents of the object with uid.
func (l Lineage) DescendsFrom(uid, ancestor types.UID) bool {
	parent := l[uid].Parent
	return parent != "" && (parent == ancestor || l.DescendsFrom(parent, ancestor))
}

// ListChildren returns the sorted keys of the live objects in state that an operator created and that owner owns. If
// includeIndirect is true, it also returns the others that descend from owner.
func (l Lineage) ListChildren(state State, owner types.UID, includeIndirect bool) (children []api.Key) {
	for key, object := range state {
		if l[object.GetUID()].Role != Operator || object.GetDeletionTimestamp() != nil {
			continue
		}
		isOwned := slices.ContainsFunc(object.GetOwnerReferences(), func(reference metav1.OwnerReference) bool { return reference.UID == owner })
		if isOwned || includeIndirect && l.DescendsFrom(object.GetUID(), owner) {
			children = append(children, key)
		}
	}
	slices.SortFunc(children, api.Key.Compare)
	return children
}
