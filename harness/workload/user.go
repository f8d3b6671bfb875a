package workload

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"pgregory.net/rapid"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"github.com/levelcheck/levelcheck/harness/schedule"
	"github.com/levelcheck/levelcheck/internal/jsonvalue"
)

// User builds actions from typed objects. Its methods panic if an object's type is not registered in the scheme.
type User struct{ scheme *runtime.Scheme }

// For returns a User for the kinds in scheme.
func For(scheme *runtime.Scheme) User { return User{scheme} }

// Script returns a generator that always produces actions. Faults and interleavings still vary.
func Script(actions ...schedule.Action) Generator {
	return rapid.Map(rapid.Just(actions), slices.Clone)
}

// Create creates obj, without its status.
func (u User) Create(obj client.Object) schedule.Action {
	target, body := splitObject(u.toUnstructured(obj))
	return schedule.Action{Do: schedule.Create, Target: target, Body: body}
}

// Edit changes the fields that differ between before and after, apart from the status.
func (u User) Edit(before, after client.Object) schedule.Action {
	target, from := splitObject(u.toUnstructured(before))
	_, to := splitObject(u.toUnstructured(after))
	return schedule.Action{Do: schedule.Edit, Target: target, Body: createMergePatch(from, to)}
}

// EditStatus changes the fields of the status that differ between before and after.
func (u User) EditStatus(before, after client.Object) schedule.Action {
	from := jsonvalue.Get[jsonObject](normalizeObject(u.toUnstructured(before)), "status")
	to := jsonvalue.Get[jsonObject](normalizeObject(u.toUnstructured(after)), "status")
	return schedule.Action{Do: schedule.EditStatus, Target: u.getTarget(before), Body: jsonObject{"status": createMergePatch(from, to)}}
}

// Delete deletes obj with a propagation policy.
func (u User) Delete(obj client.Object, policy metav1.DeletionPropagation) schedule.Action {
	return schedule.Action{Do: schedule.Delete, Target: u.getTarget(obj), Propagation: policy}
}

// Drift deletes a child of obj that is of childKind, or of any kind if that is empty.
func (u User) Drift(obj client.Object, childKind string) schedule.Action {
	return schedule.Action{Do: schedule.Drift, Target: u.getTarget(obj), Child: &schedule.Child{Kind: childKind, IncludeUnwatched: true}}
}

// Label sets a label on obj as the third-party writer.
func (u User) Label(obj client.Object, key, value string) schedule.Action {
	return newLabelAction(u.getTarget(obj), key, value)
}

// AddFinalizer adds the third-party writer's finalizer to obj.
func (u User) AddFinalizer(obj client.Object) schedule.Action {
	return schedule.Action{Do: schedule.AddFinalizer, Target: u.getTarget(obj)}
}

// RemoveFinalizer removes the third-party writer's finalizer from obj.
func (u User) RemoveFinalizer(obj client.Object) schedule.Action {
	return schedule.Action{Do: schedule.RemoveFinalizer, Target: u.getTarget(obj)}
}

func (u User) getTarget(obj client.Object) schedule.Target {
	target, _ := splitObject(u.toUnstructured(obj))
	return target
}

func (u User) toUnstructured(obj client.Object) *unstructured.Unstructured {
	kind, err := apiutil.GVKForObject(obj, u.scheme)
	if err != nil {
		panic(fmt.Sprintf("workload: type %T is not registered in the scheme; call its package's AddToScheme (%v)", obj, err))
	}
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(obj)
	if err != nil {
		panic(fmt.Sprintf("workload: %T %q cannot be converted to JSON: %v", obj, obj.GetName(), err))
	}
	encoded := &unstructured.Unstructured{Object: content}
	if encoded.GroupVersionKind() != kind {
		encoded.SetGroupVersionKind(kind)
	}
	return encoded
}
