package sim

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"slices"

	"github.com/go-openapi/jsonpointer"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/harness/schedule"
	"github.com/levelcheck/levelcheck/internal/jsonvalue"
	"github.com/levelcheck/levelcheck/models/api"
	"github.com/levelcheck/levelcheck/models/outside"
)

// applyDrift deletes or patches a child of owner. The returned action identifies that child in other runs.
func (a *actionApplier) applyDrift(action schedule.Action, owner api.Object) (schedule.Action, bool) {
	selector := *cmp.Or(action.Child, &schedule.Child{})
	children := a.listChildren(selector, owner)
	if len(children) == 0 || owner.GetDeletionTimestamp() != nil {
		return action, false
	}
	index := slices.IndexFunc(children, func(key api.Key) bool { return key.Name == selector.Name })
	if index < 0 {
		index = selector.Index % len(children)
	}
	key := children[index]
	child := a.cluster.recorder.state[key]
	if selector.Kind, selector.Name, selector.Index = key.Kind, key.Name, 0; child.GetGenerateName() != "" {
		selector.Name, selector.Index = "", slices.Index(a.listChildren(selector, owner), key)
	}
	action.Child = &selector
	patch := action.Body
	if selector.Field != "" {
		if patch = buildFieldPatch(child, selector.Field); patch == nil {
			return action, false
		}
	}
	if patch != nil {
		return action, len(a.cluster.patchObject(history.User, key, child.GetAPIVersion(), "", patch).Changes) > 0
	}
	return action, len(a.cluster.deleteObject(key, "").Changes) > 0
}

// listChildren returns the sorted children of owner among which selector's Name and Index select.
func (a *actionApplier) listChildren(selector schedule.Child, owner api.Object) []api.Key {
	children := a.lineage.ListChildren(a.cluster.recorder.state, owner.GetUID(), selector.IncludeUnwatched && selector.Kind != "")
	return slices.DeleteFunc(children, func(key api.Key) bool {
		// Nothing can watch an outside system.
		return key.Group == outside.Group || selector.Kind != "" && selector.Kind != key.Kind ||
			!selector.IncludeUnwatched && !slices.ContainsFunc(a.operators, func(op *operatorState) bool { return op.hasHandler(key.Kind) })
	})
}

// buildFieldPatch returns the merge patch that changes the scalar at the JSON pointer field of object, or nil if
// there is none.
func buildFieldPatch(object api.Object, field string) jsonObject {
	pointer, err := jsonpointer.New(field)
	if err != nil {
		return nil
	}
	updated, section := object.DeepCopy().Object, pointer.DecodedTokens()[0]
	value, _, _ := pointer.Get(updated) // A missing field gives nil.
	if text, isText := value.(string); isText && (section == "binaryData" || section == "data" && object.GetKind() == "Secret") {
		decoded, _ := base64.StdEncoding.DecodeString(text) // The server has validated it.
		value = base64.StdEncoding.EncodeToString(bytes.Repeat([]byte("x"), len(decoded)%16+1))
	} else {
		value = jsonvalue.ChangeScalar(value)
	}
	if _, err := pointer.Set(updated, value); err != nil || value == nil {
		return nil
	}
	return jsonvalue.CreateMergePatch(object.Object, updated)
}
