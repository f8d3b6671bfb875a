package builtin

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/levelcheck/levelcheck/internal/jsonvalue"
	"github.com/levelcheck/levelcheck/models/api"
)

// object is one stored version, with the metadata that every commit needs.
type object struct {
	key api.Key
	raw api.Object
	uid types.UID
	// creationIndex orders objects by creation. Timestamps have too low a resolution for that.
	creationIndex int
	owners        []ownerReference
	finalizers    []string
	terminating   bool
	// phase is a Pod's status.phase, which each sync of its controller reads.
	phase corev1.PodPhase
	// runtime is shared by all versions of the object.
	runtime *runtimeState
	// typed and labelSet are lazily set, because most versions are never decoded.
	typed    any
	labelSet labels.Set
}

type ownerReference struct {
	kind                         schema.GroupKind
	name                         string
	uid                          types.UID
	isController, blocksDeletion bool
}

func newObject(key api.Key, raw api.Object) *object {
	o := &object{key: key, raw: raw, uid: raw.GetUID(), finalizers: raw.GetFinalizers()}
	o.terminating = jsonvalue.Lookup(raw.Object, "metadata", "deletionTimestamp") != nil
	o.phase = corev1.PodPhase(jsonvalue.Get[string](raw.Object, "status", "phase"))
	for _, ref := range raw.GetOwnerReferences() {
		o.owners = append(o.owners, ownerReference{
			kind: schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).GroupKind(), name: ref.Name, uid: ref.UID,
			isController: ptr.Deref(ref.Controller, false), blocksDeletion: ptr.Deref(ref.BlockOwnerDeletion, false),
		})
	}
	return o
}

func (o *object) getLabels() labels.Set {
	if o.labelSet == nil {
		o.labelSet = o.raw.GetLabels()
	}
	return o.labelSet
}

func (o *object) hasFinalizer(name string) bool {
	return slices.Contains(o.finalizers, name)
}

func (o *object) isBlockedByFinalizer(finalizer string) bool {
	return o.terminating && o.hasFinalizer(finalizer)
}

// getControllerRef returns o's controller reference, or false if it has none or o is nil.
func (o *object) getControllerRef() (ownerReference, bool) {
	for _, ref := range getOwners(o) {
		if ref.isController {
			return ref, true
		}
	}
	return ownerReference{}, false
}

func newKey(kind schema.GroupKind, namespace, name string) api.Key {
	return api.Key{Group: kind.Group, Kind: kind.Kind, Namespace: namespace, Name: name}
}

func compareCreationOrder(a, b *object) int { return cmp.Compare(a.creationIndex, b.creationIndex) }

// store is the controllers' cache of the observed objects.
type store struct {
	objects map[api.Key]*object
	// dependents lists, for each UID, the objects that name it as an owner.
	dependents map[types.UID][]api.Key
	// objectsByKind is sorted oldest first.
	objectsByKind map[schema.GroupKind][]*object
	creationCount int
	podGroups     map[podGroupKey]*podGroup
	// uncontrolledPods lists the Pods without a controller, oldest first.
	uncontrolledPods []*object
}

func newStore() store {
	return store{
		objects: map[api.Key]*object{}, dependents: map[types.UID][]api.Key{}, objectsByKind: map[schema.GroupKind][]*object{},
		podGroups: map[podGroupKey]*podGroup{},
	}
}

// applyChange records a change, and returns the object before and after it.
func (s *store) applyChange(change api.Change) (before, after *object) {
	before = s.objects[change.Key]
	if change.After == nil {
		delete(s.objects, change.Key)
	} else {
		after = newObject(change.Key, change.After)
		if before != nil {
			after.creationIndex, after.runtime = before.creationIndex, before.runtime
		} else {
			s.creationCount++
			after.creationIndex, after.runtime = s.creationCount, &runtimeState{}
		}
		s.objects[change.Key] = after
	}
	s.updateKindIndex(change.Key.GroupKind(), before, after)
	if change.Key.GroupKind() == podKind {
		s.indexPod(before, -1)
		s.indexPod(after, 1)
	}
	if oldOwners, newOwners := getOwners(before), getOwners(after); !slices.Equal(oldOwners, newOwners) {
		s.updateOwnerIndex(change.Key, oldOwners, newOwners)
	}
	return before, after
}

func (s *store) updateKindIndex(kind schema.GroupKind, before, after *object) {
	list := s.objectsByKind[kind]
	if before == nil {
		if after != nil {
			s.objectsByKind[kind] = append(list, after)
		}
		return
	}
	if i, _ := slices.BinarySearchFunc(list, before, compareCreationOrder); after == nil {
		s.objectsByKind[kind] = slices.Delete(list, i, i+1)
	} else {
		list[i] = after
	}
}

// listObjects returns the objects of a kind in a namespace, oldest first.
func (s *store) listObjects(kind schema.GroupKind, namespace string) []*object {
	return filterObjects(s.objectsByKind[kind], func(o *object) bool { return o.key.Namespace == namespace })
}

func filterObjects(objects []*object, keep func(*object) bool) []*object {
	var kept []*object
	for _, o := range objects {
		if keep(o) {
			kept = append(kept, o)
		}
	}
	return kept
}

func getOwners(o *object) []ownerReference {
	if o == nil {
		return nil
	}
	return o.owners
}

func (s *store) updateOwnerIndex(key api.Key, oldOwners, newOwners []ownerReference) {
	for _, ref := range oldOwners {
		s.dependents[ref.uid] = slices.DeleteFunc(s.dependents[ref.uid], func(k api.Key) bool { return k == key })
		if len(s.dependents[ref.uid]) == 0 {
			delete(s.dependents, ref.uid)
		}
	}
	for _, ref := range newOwners {
		if keys := s.dependents[ref.uid]; len(keys) == 0 || keys[len(keys)-1] != key {
			s.dependents[ref.uid] = append(keys, key)
		}
	}
}

// findOwner resolves ref in namespace, then at cluster scope. It returns nil if the owner is not cached.
func (s *store) findOwner(namespace string, ref ownerReference) *object {
	for _, namespace := range [...]string{namespace, ""} {
		if o := s.objects[newKey(ref.kind, namespace, ref.name)]; o != nil && o.uid == ref.uid {
			return o
		}
	}
	return nil
}

// listNamespace returns the objects of all kinds in namespace, oldest first.
func (s *store) listNamespace(namespace string) (objects []*object) {
	for kind := range s.objectsByKind {
		objects = append(objects, s.listObjects(kind, namespace)...)
	}
	slices.SortFunc(objects, compareCreationOrder)
	return objects
}
