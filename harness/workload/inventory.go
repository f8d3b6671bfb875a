package workload

import (
	"regexp"
	"slices"
	"strings"

	"github.com/go-openapi/jsonpointer"
	"k8s.io/apimachinery/pkg/types"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/internal/jsonvalue"
	"github.com/levelcheck/levelcheck/models/api"
	"github.com/levelcheck/levelcheck/models/outside"
)

// Inventory describes what an operator created and read for the samples.
type Inventory struct {
	Samples []SampleInventory
}

// SampleInventory is the part of an Inventory that concerns one sample.
type SampleInventory struct {
	Key      api.Key
	Children []ChildInventory
	// WorkloadKinds lists the kinds of the children that are Pods or have Pods.
	WorkloadKinds []string
	// Finalizers holds the object's finalizers, if the operator added one.
	Finalizers []any
	// ReadFixtures lists the fixtures that its reconciles read.
	ReadFixtures []api.Key
	// IsClusterWide is true if the operator watches its kind in every namespace.
	IsClusterWide bool
}

// ChildInventory describes an object that the operator created. Kind and Index select it, as in [schedule.Child].
type ChildInventory struct {
	Kind  string
	Index int
	// Fields holds JSON pointers to the scalars that the operator set.
	Fields []string
	// HasLabels is true if the operator set a label.
	HasLabels bool
}

// TakeInventory returns the Inventory of a run that creates every sample.
func TakeInventory(run *history.History) *Inventory {
	lineage, writtenFields, clusterWideKinds := history.Lineage{}, map[api.Key][]string{}, map[string]bool{}
	for i := range run.Steps {
		step := &run.Steps[i]
		switch lineage.AddStep(step); {
		case step.Actor.Role != history.Operator || step.Call == nil:
		case step.Call.Verb == "watch" && step.Call.Key.Namespace == "":
			clusterWideKinds[step.Call.Key.Kind] = true
		case len(step.Changes) > 0 && step.Changes[0].Before == nil:
			writtenFields[step.Changes[0].Key] = listScalarPointers("", decodeJSON(step.Call.Body))
		}
	}
	inventory := &Inventory{}
	for _, applied := range run.AppliedActions {
		key := applied.Action.Target.Key()
		if object := run.End[key]; object != nil {
			entry := SampleInventory{Key: key, IsClusterWide: clusterWideKinds[key.Kind], ReadFixtures: listReadFixtures(run, lineage, object.GetUID())}
			if finalizers := jsonvalue.Get[[]any](object.Object, "metadata", "finalizers"); !jsonvalue.Equal(finalizers, jsonvalue.Get[[]any](applied.Action.Body, "metadata", "finalizers")) {
				entry.Finalizers = finalizers
			}
			entry.addChildren(lineage.ListChildren(run.End, object.GetUID(), true), writtenFields)
			entry.addWorkloadKinds(lineage, object.GetUID())
			inventory.Samples = append(inventory.Samples, entry)
		}
	}
	return inventory
}

func (s *SampleInventory) addChildren(keys []api.Key, writtenFields map[api.Key][]string) {
	countByKind := map[string]int{}
	for _, key := range keys {
		// Nothing can watch an outside system, and deleting a namespace or a CRD also deletes other objects.
		if key.Group == outside.Group || key.Kind == "Namespace" || key.Kind == "CustomResourceDefinition" {
			continue
		}
		child := ChildInventory{Kind: key.Kind, Index: countByKind[key.Kind]}
		child.HasLabels = slices.ContainsFunc(writtenFields[key], func(field string) bool { return strings.HasPrefix(field, "/metadata/labels/") })
		// No controller can revert the growth of a volume claim.
		if countByKind[key.Kind]++; key.Kind != "PersistentVolumeClaim" {
			child.Fields = slices.DeleteFunc(writtenFields[key], fixedFieldPattern.MatchString)
		}
		s.Children = append(s.Children, child)
	}
}

// fixedFieldPattern matches the fields that drift does not edit: an object's type, status and identity, the identity
// of a list item, and the references and selectors that tie it to its owner or its Pods.
var fixedFieldPattern = regexp.MustCompile(`^/(apiVersion|kind|status|metadata|type|immutable|roleRef|spec/selector/match\w+)(/|$)|/\d+/name$|/volumeClaimTemplates/`)

// listScalarPointers returns the sorted JSON pointers to the scalars in value, which is at the pointer prefix. Of a
// list it takes only the first item.
func listScalarPointers(prefix string, value any) (pointers []string) {
	switch value := value.(type) {
	case nil:
	case jsonObject:
		for _, name := range listSortedKeys(value) {
			// A Secret stores its stringData in data.
			pointers = append(pointers, listScalarPointers(strings.Replace(prefix, "/stringData", "/data", 1)+"/"+jsonpointer.Escape(name), value[name])...)
		}
	case []any:
		if len(value) > 0 {
			return listScalarPointers(prefix+"/0", value[0])
		}
	default:
		return []string{prefix}
	}
	return pointers
}

func (s *SampleInventory) addWorkloadKinds(lineage history.Lineage, uid types.UID) {
	for podUID, origin := range lineage {
		if origin.Key.Kind != "Pod" || !lineage.DescendsFrom(podUID, uid) {
			continue
		}
		for origin.Role == history.BuiltIn {
			origin = lineage[origin.Parent]
		}
		if origin.Role == history.Operator {
			s.WorkloadKinds = append(s.WorkloadKinds, origin.Key.Kind)
		}
	}
	s.WorkloadKinds = slices.Compact(slices.Sorted(slices.Values(s.WorkloadKinds)))
}

// listReadFixtures returns the fixtures that the reconciles of the object with uid have read.
func listReadFixtures(run *history.History, lineage history.Lineage, uid types.UID) (keys []api.Key) {
	subject := lineage[uid].Key
	for _, reconcile := range run.Reconciles {
		if !reconcile.HasSubject(subject) {
			continue
		}
		for _, read := range reconcile.Reads {
			if origin := lineage[read.UID]; origin.Role == history.Harness && !slices.Contains(keys, origin.Key) {
				keys = append(keys, origin.Key)
			}
		}
	}
	return keys
}
