package builtin

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/levelcheck/levelcheck/internal/gotype"
	"github.com/levelcheck/levelcheck/models/api"
)

// decodeAs returns o as a T, without managedFields. The result is cached, and must not be modified.
func decodeAs[T any](o *object) *T {
	if typed, ok := o.typed.(*T); ok {
		return typed
	}
	fields := maps.Clone(o.raw.Object)
	if metadata, ok := fields["metadata"].(map[string]any); ok {
		metadata = maps.Clone(metadata)
		delete(metadata, "managedFields")
		fields["metadata"] = metadata
	}
	typed := new(T)
	if err := gotype.Decode(fields, nil, typed); err != nil {
		panic(fmt.Sprintf("the API server stored %s, which is not a valid %T: %v", o.key, typed, err))
	}
	o.typed = typed
	return typed
}

// sendRequest sends one request for key, and returns the response body or an API error.
func (c *Controllers) sendRequest(method string, key api.Key, subresource string, body any) ([]byte, error) {
	resource, ok := c.server.ByKind(key.GroupKind())
	if !ok {
		return nil, fmt.Errorf("the API server does not serve %s", key.GroupKind())
	}
	request := api.Request{Method: method, Path: resource.Path(key.Namespace, key.Name), Accept: runtime.ContentTypeJSON, UserAgent: c.currentSync.userAgent}
	request.PrefersObjects = method != http.MethodGet
	if subresource != "" {
		request.Path += "/" + subresource
	}
	if body != nil {
		request.ContentType = runtime.ContentTypeJSON
		if method == http.MethodPatch {
			request.ContentType = string(types.MergePatchType)
		}
		var err error
		switch body := body.(type) {
		case statusUpdate:
			request.Content, err = body.buildContent()
		case runtime.Object:
			request.Content, err = gotype.ToMap(body)
		default:
			request.Body, err = json.Marshal(body)
		}
		if err != nil {
			return nil, fmt.Errorf("encoding the request for %s: %w", key, err)
		}
	}
	response := c.server.Do(request)
	if response.OK() {
		return response.Body, nil
	}
	var status metav1.Status
	if json.Unmarshal(response.Body, &status) != nil || status.Code == 0 {
		group := schema.GroupResource{Group: resource.Group, Resource: resource.Plural}
		return nil, apierrors.NewGenericServerResponse(response.Code, method, group, key.Name, string(response.Body), 0, true)
	}
	return nil, &apierrors.StatusError{ErrStatus: status}
}

func (c *Controllers) sendWrite(method string, key api.Key, subresource string, body any) error {
	_, err := c.sendRequest(method, key, subresource, body)
	return err
}

// createObject creates o, whose API version is v1. In a terminating namespace it does nothing, because real
// controllers ignore the 403 that they get there.
func (c *Controllers) createObject(kind schema.GroupKind, namespace string, o runtime.Object) error {
	if namespaceObject := c.store.objects[newKey(namespaceKind, "", namespace)]; namespaceObject != nil && namespaceObject.terminating {
		return nil
	}
	o.GetObjectKind().SetGroupVersionKind(kind.WithVersion("v1"))
	return c.sendWrite(http.MethodPost, newKey(kind, namespace, ""), "", o)
}

// updateStatusIfChanged writes the status of updated, unless old equals status.
func updateStatusIfChanged[S any](c *Controllers, o *object, updated runtime.Object, old, status *S) error {
	if equality.Semantic.DeepEqual(old, status) {
		return nil
	}
	return c.updateStatus(o, updated)
}

func (c *Controllers) updateStatus(o *object, updated runtime.Object) error {
	return c.sendWrite(http.MethodPut, o.key, "status", statusUpdate{o, updated})
}

// statusUpdate is the body of a write to the status subresource.
type statusUpdate struct {
	stored  *object
	updated runtime.Object
}

// buildContent shares the stored spec, which the server then skips.
func (u statusUpdate) buildContent() (jsonObject, error) {
	content, err := gotype.ToMap(u.updated, "spec")
	if err == nil {
		content["spec"] = u.stored.raw.Object["spec"]
	}
	return content, err
}

type jsonObject = map[string]any

// patchObject sends a merge patch with o's UID as a precondition.
func (c *Controllers) patchObject(o *object, metadata, remaining jsonObject) error {
	metadata["uid"] = o.uid
	body := jsonObject{"metadata": metadata}
	maps.Copy(body, remaining)
	return c.sendWrite(http.MethodPatch, o.key, "", body)
}

func (c *Controllers) removeFinalizer(o *object, name string) error {
	remaining := slices.DeleteFunc(slices.Clone(o.finalizers), func(f string) bool { return f == name })
	return c.patchObject(o, jsonObject{"finalizers": nilIfEmpty(remaining)}, nil)
}

// removeOwners removes the owner references with the given uids from o.
func (c *Controllers) removeOwners(o *object, uids ...types.UID) error {
	return c.setOwners(o, slices.DeleteFunc(o.raw.GetOwnerReferences(), func(ref metav1.OwnerReference) bool {
		return slices.Contains(uids, ref.UID)
	}))
}

func (c *Controllers) setOwners(o *object, references []metav1.OwnerReference) error {
	return c.patchObject(o, jsonObject{"ownerReferences": nilIfEmpty(references)}, nil)
}

// nilIfEmpty returns nil for an empty list, so that a merge patch removes the field.
func nilIfEmpty[T any](list []T) []T {
	if len(list) == 0 {
		return nil
	}
	return list
}

// deleteObject deletes o with its UID as a precondition, and ignores NotFound.
func (c *Controllers) deleteObject(o *object, options metav1.DeleteOptions) error {
	options.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "DeleteOptions"}
	options.Preconditions = &metav1.Preconditions{UID: &o.uid}
	if err := c.sendWrite(http.MethodDelete, o.key, "", options); !apierrors.IsNotFound(err) {
		return err
	}
	return nil
}

func newDeleteOptions(policy metav1.DeletionPropagation) metav1.DeleteOptions {
	return metav1.DeleteOptions{PropagationPolicy: &policy}
}
