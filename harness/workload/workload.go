// Package workload generates the user actions of a schedule: creating, editing, reverting, deleting and re-creating
// objects, and deleting their children. A third-party writer adds labels and finalizers.
//
// [FromSamples] needs only sample objects. [Objects] takes a generator of typed objects. For full control, build the
// actions with a [User].
package workload

import (
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"pgregory.net/rapid"

	"github.com/levelcheck/levelcheck/harness/schedule"
)

// Generator generates the user actions of one schedule. The harness sets their ID and AfterWriteCount.
type Generator = *rapid.Generator[[]schedule.Action]

// Sample is an example object from which actions are derived.
type Sample struct {
	// Object must have a namespace if its kind is namespaced.
	Object *unstructured.Unstructured
	// Schema is the schema of the object's version in its CRD, or nil for a built-in kind.
	Schema *apiextensionsv1.JSONSchemaProps
}

// Options enables or restricts the actions of a generated workload.
type Options struct {
	// Conditions lets the third-party writer set a status condition of its own type.
	Conditions bool
	// DeleteNamespaces allows deleting an object's namespace, unless that is default or kube-*. The harness
	// sets it if Config.Objects is empty and no fixture is in such a namespace.
	DeleteNamespaces bool
	// DriftLabels makes half of the drift actions remove a child's labels. By default a fifth do, and the
	// others delete the child.
	DriftLabels bool
	// Keep lists the fields that edits never change, such as "spec.storageClass". A path omits list indexes:
	// "spec.groups.name".
	Keep []string
	// Valid, if set, rejects a create or an edit by returning false. For a create, old is nil. It must not modify
	// its arguments.
	Valid func(old, updated *unstructured.Unstructured) bool
}

// accepts reports whether o.Valid accepts a change to the body of target. For a create, old is nil.
func (o Options) accepts(target schedule.Target, old, updated jsonObject) bool {
	switch {
	case o.Valid == nil:
		return true
	case old == nil:
		return o.Valid(nil, joinObject(target, updated))
	}
	return o.Valid(joinObject(target, old), joinObject(target, updated))
}

// isKept reports whether path contains, or is inside, a field that o.Keep lists.
func (o Options) isKept(path fieldPath) bool {
	return slices.ContainsFunc(o.Keep, func(keptPath string) bool {
		// The paths are compared as strings, because a label key can contain dots.
		a, b := path.formatNames()+".", strings.TrimPrefix(keptPath, ".")+"."
		return strings.HasPrefix(a, b) || strings.HasPrefix(b, a)
	})
}

// FromSamples returns a generator of about 3 to 10 actions on 1 to 3 objects that are derived from samples. Each
// edit changes one field, to a value derived from the schema or from another sample.
func FromSamples(samples []Sample, o Options) Generator {
	return Derive(samples, nil, &Inventory{}, o).Random
}

// Lifecycle returns a generator that either creates one sample, scales it up and down, applies drift or a
// third-party write and deletes it, or deletes and re-creates it repeatedly. The samples that it refers to, and
// usually one that refers to it, are created too.
func Lifecycle(samples []Sample, o Options) Generator {
	return Derive(samples, nil, &Inventory{}, o).Lifecycle
}

// Derived holds the workloads of the default search.
type Derived struct {
	// Random is like [FromSamples], and Lifecycle like [Lifecycle].
	Random, Lifecycle Generator

	pool    samplePool
	options Options
}

// Derive returns the workloads for samples. Their actions also change the children, Pods and fixtures in inventory.
func Derive(samples, fixtures []Sample, inventory *Inventory, o Options) *Derived {
	pool := newSamplePool(samples, o)
	pool.addInventory(inventory, fixtures, o)
	return &Derived{
		Random:    newGenerator(o, func(b *sequenceBuilder) { b.generateRandomSequence(pool.selectObjects(b.t, drawObjectCount(b.t))) }),
		Lifecycle: newGenerator(o, func(b *sequenceBuilder) { b.generateLifecycle(pool.selectObjects(b.t, 1)) }),
		pool:      pool, options: o,
	}
}
