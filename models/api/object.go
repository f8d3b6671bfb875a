// Package api defines the interface and types shared by the API server model and the envtest backend.
package api

import (
	"cmp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Object is one stored version of an object. It is shared: copy it before modifying it.
type Object = *unstructured.Unstructured

// Key identifies an object, independently of its API version.
type Key struct {
	Group, Kind, Namespace, Name string
}

// KeyOf returns the key of o, which must have apiVersion and kind set.
func KeyOf(o Object) Key {
	gvk := o.GroupVersionKind()
	return Key{Group: gvk.Group, Kind: gvk.Kind, Namespace: o.GetNamespace(), Name: o.GetName()}
}

// GroupKind returns the key's kind.
func (k Key) GroupKind() schema.GroupKind { return schema.GroupKind{Group: k.Group, Kind: k.Kind} }

// String formats k as "Widget default/a".
func (k Key) String() string {
	if k.Namespace == "" {
		return k.Kind + " " + k.Name
	}
	return k.Kind + " " + k.Namespace + "/" + k.Name
}

// Compare orders keys by kind, group, namespace and name.
func (k Key) Compare(o Key) int {
	return cmp.Or(cmp.Compare(k.Kind, o.Kind), cmp.Compare(k.Group, o.Group),
		cmp.Compare(k.Namespace, o.Namespace), cmp.Compare(k.Name, o.Name))
}

// Change is one committed write. Before is nil for a creation, and After is nil for a deletion.
type Change struct {
	Key           Key
	Before, After Object
}

// Latest returns the object after the change, or before it if the change removed it.
func (c Change) Latest() Object {
	if c.After != nil {
		return c.After
	}
	return c.Before
}

// Resource is a served kind, in the API version that Change objects use.
type Resource struct {
	schema.GroupVersionKind
	Plural     string
	Namespaced bool
}

// Path returns the URL path of an object, or of its collection if name is empty.
func (r Resource) Path(namespace, name string) string {
	path := "/apis/" + r.Group + "/" + r.Version
	if r.Group == "" {
		path = "/api/" + r.Version
	}
	if r.Namespaced && namespace != metav1.NamespaceAll {
		path += "/namespaces/" + namespace
	}
	path += "/" + r.Plural
	if name != "" {
		path += "/" + name
	}
	return path
}
