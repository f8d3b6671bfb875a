package apiserver

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/mergepatch"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/endpoints/handlers/negotiation"

	"github.com/levelcheck/levelcheck/internal/jsonvalue"
	"github.com/levelcheck/levelcheck/models/api"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/kind"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/store"
)

const maxPatchOperations = 10000

func (c *requestContext) handlePatch() (api.Response, error) {
	accepted := []string{string(types.JSONPatchType), string(types.MergePatchType), string(types.ApplyYAMLPatchType)}
	if !c.kind.IsCustom {
		accepted = append(accepted, string(types.StrategicMergePatchType))
	}
	if !slices.Contains(accepted, c.getMediaType()) {
		return api.Response{}, negotiation.NewUnsupportedMediaTypeError(accepted)
	}
	if err := c.parseWriteOptions("PatchOptions"); err != nil {
		return api.Response{}, err
	}
	edit, isApply := c.patchObject, c.getMediaType() == string(types.ApplyYAMLPatchType)
	if isApply {
		edit = c.mergeApplyPatch
	}
	return c.retryOnConcurrentWrite(func(old *store.Version, live kind.Object) (api.Response, error) {
		if old == nil && !isApply {
			return api.Response{}, c.newNotFoundError()
		}
		if old == nil && c.subresource != "" {
			return api.Response{}, c.newSubresourceCreateError()
		}
		next, err := edit(live)
		if err != nil {
			return api.Response{}, err
		}
		if uid := next.MetaString("uid"); old == nil && uid != "" {
			return api.Response{}, c.newConflictError(fmt.Errorf("uid mismatch: the provided object specified uid %s, and no existing object was found", uid))
		}
		if err := c.checkNameAndNamespace(next); err != nil {
			return api.Response{}, err
		}
		return c.createOrUpdate(old, live, next)
	})
}

// mergeApplyPatch returns the result of a server-side apply to live.
func (c *requestContext) mergeApplyPatch(live kind.Object) (kind.Object, error) {
	if c.kind.IsCustom && c.bodyKind != c.kind {
		// kube-apiserver 1.34 returns an internal error.
		return kind.Object{}, kind.UnsupportedError("server-side apply to the scale of a custom resource")
	}
	config, strictErrors, err := parseYAML(c.Body)
	if err != nil {
		return kind.Object{}, apierrors.NewBadRequest(fmt.Sprintf("error decoding YAML: %v", err))
	}
	if !live.Exists() {
		live = c.bodyKind.Strategy.EmptyObject()
	}
	merged, err := c.newOwnershipWriter().Apply(live, config, c.force)
	if err != nil {
		return kind.Object{}, err
	}
	if err := c.reportStrictErrors(strictErrors); err != nil {
		return kind.Object{}, apierrors.NewBadRequest(err.Error())
	}
	meta := kind.Object{Content: merged}.Meta()
	if c.kind.IsCustom && jsonvalue.EqualExcept(merged, live.Content, "metadata") && jsonvalue.EqualExcept(meta, live.Meta(), "managedFields") {
		// An unchanged object is not defaulted. The difference is visible in a non-storage version.
		return kind.Object{Content: merged}, nil
	}
	return kind.Object{Content: merged}.WithoutManagedFields(c.bodyKind.Strategy.Default)
}

// patchObject returns the result of a JSON, merge or strategic merge patch of live.
func (c *requestContext) patchObject(live kind.Object) (kind.Object, error) {
	content, strictErrors, err := c.patchContent(live)
	if err != nil {
		return kind.Object{}, err
	}
	var next kind.Object
	if err = c.checkTypeMeta(jsonvalue.Get[string](content, "apiVersion"), jsonvalue.Get[string](content, "kind")); err == nil {
		next, err = c.normalizeBody(content, live, strictErrors)
	}
	if err != nil {
		return kind.Object{}, apierrors.NewInvalid(schema.GroupKind{}, "", field.ErrorList{field.Invalid(field.NewPath("patch"), string(c.Body), err.Error())})
	}
	c.newOwnershipWriter().Update(live, next)
	return next, nil
}

func (c *requestContext) patchContent(live kind.Object) (map[string]any, []error, error) {
	if c.getMediaType() == string(types.JSONPatchType) {
		content, err := applyJSONPatch(live, c.Body)
		return content, nil, err
	}
	patch, strictErrors, err := jsonvalue.ParseObject(c.Body)
	if err != nil {
		return nil, nil, apierrors.NewBadRequest(fmt.Sprintf("error decoding patch: %v", err))
	}
	if c.getMediaType() == string(types.MergePatchType) {
		content := jsonvalue.Merge(live.Content, patch)
		if _, patchesMetadata := patch["metadata"]; !patchesMetadata {
			content["metadata"] = maps.Clone(live.Meta())
		}
		return content, strictErrors, nil
	}
	content := live.DeepCopy()
	if jsonvalue.Lookup(patch, "metadata", "managedFields") != nil {
		content = runtime.DeepCopyJSON(content)
	}
	content, err = strategicpatch.StrategicMergeMapPatch(content, patch, c.bodyKind.Strategy.(kind.TypedStrategy).NewObject())
	isError := func(target error) bool { return errors.Is(err, target) }
	switch {
	case isError(mergepatch.ErrBadJSONDoc), isError(mergepatch.ErrBadPatchFormatForPrimitiveList), isError(mergepatch.ErrBadPatchFormatForRetainKeys),
		isError(mergepatch.ErrBadPatchFormatForSetElementOrderList), isError(mergepatch.ErrUnsupportedStrategicMergePatchFormat):
		err = apierrors.NewBadRequest(err.Error())
	case isError(mergepatch.ErrNoListOfLists), isError(mergepatch.ErrPatchContentNotMatchRetainKeys):
		err = newUnprocessableError(err)
	}
	return content, strictErrors, err
}

func applyJSONPatch(live kind.Object, body []byte) (map[string]any, error) {
	patch, err := jsonpatch.DecodePatch(body)
	if err != nil {
		return nil, apierrors.NewBadRequest(fmt.Sprintf("error decoding patch: %v", err))
	}
	if len(patch) > maxPatchOperations {
		return nil, apierrors.NewRequestEntityTooLargeError(fmt.Sprintf("the maximum number of operations in a JSON patch is %d, but the patch has %d", maxPatchOperations, len(patch)))
	}
	patched, err := patch.Apply(jsonvalue.Encode(live.Content))
	if err != nil {
		return nil, newUnprocessableError(err)
	}
	content, _, err := jsonvalue.ParseObject(patched)
	if err != nil {
		return nil, newUnprocessableError(err)
	}
	return content, nil
}

func newUnprocessableError(err error) error {
	return apierrors.NewGenericServerResponse(http.StatusUnprocessableEntity, "", schema.GroupResource{}, "", err.Error(), 0, false)
}
