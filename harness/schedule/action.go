package schedule

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/levelcheck/levelcheck/models/api"
)

// Verb is the type of an Action.
type Verb string

// The actions of a user, and of a third-party writer such as another team's tool. An action that is not applicable
// when it is reached, such as an edit of a deleted object, is skipped.
const (
	// Create creates Target from Body. If an object with that name is terminating, it waits for its removal.
	Create Verb = "create"
	// Edit applies Body to Target as a JSON merge patch.
	Edit Verb = "edit"
	// EditStatus is Edit for the status subresource.
	EditStatus Verb = "edit-status"
	// Delete deletes Target with the policy in Propagation.
	Delete Verb = "delete"
	// Drift deletes a child of Target that the operator created. If Body or Child.Field is set, it patches the child
	// instead.
	Drift Verb = "drift"
	// Label patches Target's metadata with Body, as the third-party writer.
	Label Verb = "label"
	// AddFinalizer adds the third-party writer's finalizer to Target.
	AddFinalizer Verb = "add-finalizer"
	// RemoveFinalizer removes that finalizer. Any that remain after the last action are removed automatically.
	RemoveFinalizer Verb = "remove-finalizer"
	// SetCondition sets the condition in Body (type and status) on Target, as the third-party writer.
	SetCondition Verb = "set-condition"
	// Disrupt applies Mode to a Pod that descends from Target.
	Disrupt Verb = "disrupt"
)

// Action is one change to the cluster by an actor other than the operator.
type Action struct {
	// ID identifies the action in a Trigger. It is positive and unique in a schedule.
	ID     int    `json:"id"`
	Do     Verb   `json:"do"`
	Target Target `json:"target"`
	// Body holds only JSON values. For Create it is the object without the fields in Target.
	Body        map[string]any             `json:"body,omitempty"`
	Propagation metav1.DeletionPropagation `json:"propagation,omitempty"`
	// Child selects the child for Drift, and the Pod for Disrupt.
	Child *Child `json:"child,omitempty"`
	// Mode is the effect of Disrupt.
	Mode Disruption `json:"mode,omitempty"`
	// AfterWriteCount, if set, makes the action concurrent: it runs as soon as the operator has sent this many
	// writes since the previous action, without waiting for quiescence.
	AfterWriteCount *int `json:"rush,omitempty"`
}

// Target identifies the object of an action.
type Target struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name"`
}

// Key returns the target's key.
func (t Target) Key() api.Key {
	group := schema.FromAPIVersionAndKind(t.APIVersion, t.Kind).Group
	return api.Key{Group: group, Kind: t.Kind, Namespace: t.Namespace, Name: t.Name}
}

// Child selects one of an object's children: the one at Index, modulo their count, among those that match Kind and
// Name. An empty Kind or Name matches any.
type Child struct {
	Kind  string `json:"kind,omitempty"`
	Name  string `json:"name,omitempty"`
	Index int    `json:"index,omitempty"`
	// IncludeUnwatched also selects among the children of kinds for which the operator has no handler. With Kind, it
	// also selects among the objects that the operator created for Target or its children without an owner reference
	// to Target.
	IncludeUnwatched bool `json:"includeUnwatched,omitempty"`
	// Field is a JSON pointer, such as "/spec/ports/0/port". Drift replaces the value there with a similar one.
	Field string `json:"field,omitempty"`
}
