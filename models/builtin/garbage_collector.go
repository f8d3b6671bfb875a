package builtin

import (
	"encoding/json"
	"net/http"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
)

func (o *object) isDeletingDependents() bool {
	return o.isBlockedByFinalizer(metav1.FinalizerDeleteDependents)
}

func (o *object) isOrphaningDependents() bool {
	return o.isBlockedByFinalizer(metav1.FinalizerOrphanDependents)
}

// enqueueForCollector enqueues the objects that may need collection or finalization after a change.
func (c *Controllers) enqueueForCollector(before, after *object) {
	switch {
	case after == nil:
		c.enqueueDependents(before)
	case after.isDeletingDependents():
		if before == nil || !before.isDeletingDependents() {
			c.enqueueDependents(after)
		}
		c.enqueue(collectorID, after.key)
	case after.isOrphaningDependents():
		c.enqueue(collectorID, after.key)
	case !after.terminating:
		for _, ref := range after.owners {
			if o := c.store.findOwner(after.key.Namespace, ref); o == nil || o.isDeletingDependents() {
				c.enqueue(collectorID, after.key)
			}
		}
	}
	for _, ref := range getOwners(before) {
		if o := c.store.findOwner(before.key.Namespace, ref); o != nil && (o.isDeletingDependents() || o.isOrphaningDependents()) {
			c.enqueue(collectorID, o.key)
		}
	}
}

func (c *Controllers) enqueueDependents(o *object) {
	for _, key := range c.store.dependents[o.uid] {
		c.enqueue(collectorID, key)
	}
}

// listDependents excludes objects in other namespaces, whose references cannot resolve to o.
func (c *Controllers) listDependents(o *object) []*object {
	var dependents []*object
	for _, key := range c.store.dependents[o.uid] {
		if o.key.Namespace == "" || o.key.Namespace == key.Namespace {
			dependents = append(dependents, c.store.objects[key])
		}
	}
	return dependents
}

func (c *Controllers) syncGarbageCollection(o *object) error {
	switch {
	case o.isOrphaningDependents():
		if dependents := c.listDependents(o); len(dependents) > 0 {
			return c.removeOwners(dependents[0], o.uid)
		}
		return c.removeFinalizer(o, metav1.FinalizerOrphanDependents)
	case o.isDeletingDependents():
		for _, dependent := range c.listDependents(o) {
			if slices.ContainsFunc(dependent.owners, func(ref ownerReference) bool { return ref.uid == o.uid && ref.blocksDeletion }) {
				return nil
			}
		}
		return c.removeFinalizer(o, metav1.FinalizerDeleteDependents)
	case o.terminating:
		return nil
	}
	return c.collectIfUnowned(o)
}

// ownerState is the result of resolving an owner reference.
type ownerState int

const (
	ownerExists ownerState = iota
	ownerAbsent
	// ownerDeletingDependents means that the owner is in foreground deletion.
	ownerDeletingDependents
	// ownerUnresolvable means an unknown kind, or a namespaced owner of a cluster-scoped dependent.
	ownerUnresolvable
)

func (c *Controllers) collectIfUnowned(o *object) error {
	var absentOwners []types.UID
	hasWaitingOwner := false
	for _, ref := range o.owners {
		state, err := c.getOwnerState(o, ref)
		if err != nil || state == ownerUnresolvable {
			return err
		}
		if state != ownerExists {
			absentOwners = append(absentOwners, ref.uid)
		}
		hasWaitingOwner = hasWaitingOwner || state == ownerDeletingDependents
	}
	dependents := c.listDependents(o)
	switch {
	case len(absentOwners) == 0:
		return nil
	case len(absentOwners) < len(o.owners):
		return c.removeOwners(o, absentOwners...)
	case hasWaitingOwner && len(dependents) > 0:
		// A dependent in foreground deletion may be part of an ownership cycle, which would deadlock.
		if slices.ContainsFunc(dependents, (*object).isDeletingDependents) {
			if err := c.unblockOwners(o); err != nil {
				return err
			}
		}
		return c.deleteObject(o, newDeleteOptions(metav1.DeletePropagationForeground))
	case o.hasFinalizer(metav1.FinalizerOrphanDependents):
		return c.deleteObject(o, newDeleteOptions(metav1.DeletePropagationOrphan))
	case o.hasFinalizer(metav1.FinalizerDeleteDependents):
		return c.deleteObject(o, newDeleteOptions(metav1.DeletePropagationForeground))
	}
	return c.deleteObject(o, newDeleteOptions(metav1.DeletePropagationBackground))
}

func (c *Controllers) unblockOwners(o *object) error {
	references := o.raw.GetOwnerReferences()
	for i, ref := range references {
		if ptr.Deref(ref.BlockOwnerDeletion, false) {
			references[i].BlockOwnerDeletion = ptr.To(false)
		}
	}
	return c.setOwners(o, references)
}

func (c *Controllers) getOwnerState(dependent *object, ref ownerReference) (ownerState, error) {
	namespace := dependent.key.Namespace
	if o := c.store.findOwner(namespace, ref); o != nil {
		if o.isDeletingDependents() {
			return ownerDeletingDependents, nil
		}
		return ownerExists, nil
	}
	if resource, ok := c.server.ByKind(ref.kind); !ok || resource.Namespaced && namespace == "" {
		return ownerUnresolvable, nil
	}
	// The cluster's initial objects are never observed, so confirm the owner's absence with the server.
	body, err := c.sendRequest(http.MethodGet, newKey(ref.kind, namespace, ref.name), "", nil)
	if apierrors.IsNotFound(err) {
		return ownerAbsent, nil
	} else if err != nil {
		return ownerExists, err
	}
	var found metav1.PartialObjectMetadata
	if err := json.Unmarshal(body, &found); err != nil || found.UID == ref.uid {
		return ownerExists, err
	}
	return ownerAbsent, nil
}
