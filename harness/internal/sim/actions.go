package sim

import (
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/harness/schedule"
	"github.com/levelcheck/levelcheck/internal/jsonvalue"
	"github.com/levelcheck/levelcheck/models/api"
)

// actionApplier translates user actions into requests.
type actionApplier struct {
	cluster      *cluster
	operators    []*operatorState
	runtimeKinds []schema.GroupKind
	lineage      history.Lineage
}

func (a *actionApplier) observeStep(step *history.Step, _ int) { a.lineage.AddStep(step) }

// applyAction returns the action as applied, and false if it is not applicable or changed nothing.
func (a *actionApplier) applyAction(action schedule.Action) (schedule.Action, bool) {
	key, apiVersion := action.Target.Key(), action.Target.APIVersion
	target := a.cluster.recorder.state[key]
	if (target == nil) != (action.Do == schedule.Create) || slices.Contains(a.runtimeKinds, key.GroupKind()) && !a.cluster.isServed(key) {
		return action, false
	}
	var result api.Response
	switch action.Do {
	case schedule.Create:
		object := &unstructured.Unstructured{Object: jsonObject{}}
		maps.Copy(object.Object, action.Body)
		if metadata, ok := action.Body["metadata"].(jsonObject); ok {
			object.Object["metadata"] = maps.Clone(metadata)
		}
		object.SetAPIVersion(apiVersion)
		object.SetKind(key.Kind)
		object.SetNamespace(key.Namespace)
		object.SetName(key.Name)
		result = a.cluster.createObject(history.User, object)
	case schedule.Edit:
		result = a.cluster.patchObject(history.User, key, apiVersion, "", action.Body)
	case schedule.EditStatus:
		result = a.cluster.patchObject(history.User, key, apiVersion, "status", action.Body)
	case schedule.Delete:
		result = a.cluster.deleteObject(key, action.Propagation)
	case schedule.Drift:
		return a.applyDrift(action, target)
	case schedule.Label:
		result = a.cluster.patchObject(history.ThirdParty, key, apiVersion, "", action.Body)
	case schedule.AddFinalizer, schedule.RemoveFinalizer:
		result = a.setThirdPartyFinalizer(target, action.Do == schedule.AddFinalizer)
	case schedule.SetCondition:
		result = a.setCondition(target, action.Body)
	}
	return action, len(result.Changes) > 0
}

func (a *actionApplier) setThirdPartyFinalizer(object api.Object, isPresent bool) api.Response {
	finalizers := object.GetFinalizers()
	if slices.Contains(finalizers, history.ThirdPartyFinalizer) == isPresent || isPresent && object.GetDeletionTimestamp() != nil {
		return api.Response{}
	}
	finalizers = slices.DeleteFunc(finalizers, func(finalizer string) bool { return finalizer == history.ThirdPartyFinalizer })
	if isPresent {
		finalizers = append(finalizers, history.ThirdPartyFinalizer)
	}
	return a.cluster.patchObject(history.ThirdParty, api.KeyOf(object), "", "", jsonObject{"metadata": jsonObject{"finalizers": finalizers}})
}

func (a *actionApplier) setCondition(object api.Object, condition jsonObject) api.Response {
	conditions := slices.DeleteFunc(slices.Clone(jsonvalue.Get[[]any](object.Object, "status", "conditions")), func(other any) bool {
		return jsonvalue.Get[string](other, "type") == condition["type"]
	})
	complete := jsonObject{"reason": "ThirdParty", "message": "", "lastTransitionTime": time.Now().UTC().Format(time.RFC3339)}
	maps.Copy(complete, condition)
	return a.cluster.patchObject(history.ThirdParty, api.KeyOf(object), "", "status", jsonObject{"status": jsonObject{"conditions": append(conditions, complete)}})
}
