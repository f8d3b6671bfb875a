package properties

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/internal/jsonvalue"
	"github.com/levelcheck/levelcheck/models/api"
)

// normalizedObject is an object of an end state, with only the fields that can be equal in another run.
type normalizedObject struct {
	record *objectRecord
	fields history.Fields
}

// orderedListNames lists the fields of a Pod spec in which the order of items changes the behavior.
var orderedListNames = []string{"args", "command", "initContainers"}

// getEndObjects returns the normalized end state.
func (h *historyIndex) getEndObjects() map[api.Key]*normalizedObject {
	if h.endObjects != nil {
		return h.endObjects
	}
	h.endObjects = make(map[api.Key]*normalizedObject, len(h.End))
	operatorPaths := h.listOperatorPaths()
	for record, object := range h.iterateEnd() {
		// Built-in controllers retain old ReplicaSets and revisions, which depend on the order of events, and
		// the Pods that have failed and been replaced.
		isBuiltIn := record.role == history.BuiltIn && record.key.Kind != "PersistentVolumeClaim"
		if isBuiltIn && (operatorPaths[record] == nil || record.key.Kind == "Pod" && getPodPhase(object) == corev1.PodFailed) {
			continue
		}
		fields := history.FlattenObject(object)
		for path, value := range fields {
			switch {
			case isBuiltIn && !operatorPaths[record][path], strings.HasPrefix(path, "spec.clusterIP") && hasAssignedClusterIP(object),
				strings.HasSuffix(path, "bservedGeneration"), isIgnoredConditionField(path, value),
				h.builtInStatusKinds[record.key.Kind] && (hasPathPrefix(path, "status") || strings.Contains(path, "deployment.kubernetes.io/")):
				delete(fields, path)
			case strings.HasPrefix(path, "metadata.ownerReferences[") && strings.HasSuffix(path, "].uid"):
				fields[path] = "<the UID of a deleted owner>"
				if owner := h.recordByUID[types.UID(fmt.Sprint(value))]; owner != nil && owner.removeStep == never {
					fields[path] = "<the UID of its owner>"
				}
			default:
				fields[path] = history.MaskTimestamps(value)
			}
		}
		if !isBuiltIn {
			addListOrders(fields, "spec", object.Object["spec"])
		}
		h.endObjects[record.key] = &normalizedObject{record, fields}
	}
	return h.endObjects
}

// listOperatorPaths returns the paths that an operator changed in the Pods, and the objects of providedKinds, that a
// built-in controller created.
func (h *historyIndex) listOperatorPaths() map[*objectRecord]map[string]bool {
	paths := map[*objectRecord]map[string]bool{}
	for i, change := range h.iterateChanges(0) {
		step, record := &h.Steps[i], h.getRecord(change)
		if step.Actor.Role != history.Operator || step.Phase != history.Chaos || record.role != history.BuiltIn || record.deleteStep != never ||
			record.key.Kind != "Pod" && !slices.Contains(providedKinds, record.key.Kind) {
			continue
		}
		for _, difference := range diffChange(change) {
			if paths[record] == nil {
				paths[record] = map[string]bool{}
			}
			paths[record][difference.Path] = true
		}
	}
	// An object from which the operator removed all that it had added equals one that it never changed.
	maps.DeleteFunc(paths, func(record *objectRecord, changed map[string]bool) bool {
		fields := history.FlattenObject(record.latest)
		return !slices.ContainsFunc(slices.Collect(maps.Keys(changed)), func(path string) bool { return fields[path] != nil })
	})
	return paths
}

// addListOrders adds the pseudo-field "path[order]" for each ordered list in value.
func addListOrders(fields history.Fields, path string, value any) {
	switch value := value.(type) {
	case map[string]any:
		for name, child := range value {
			switch child.(type) {
			case map[string]any, []any:
				addListOrders(fields, path+"."+name, child)
			}
		}
	case []any:
		var names []string
		for _, item := range value {
			name, isString := item.(string)
			if !isString {
				name = jsonvalue.Get[string](item, "name")
				addListOrders(fields, path+"["+name+"]", item)
			}
			names = append(names, name)
		}
		if len(names) > 1 && slices.Contains(orderedListNames, path[strings.LastIndex(path, ".")+1:]) {
			fields[path+"[order]"] = history.MaskTimestamps(strings.Join(names, " "))
		}
	}
}

// isIgnoredConditionField reports whether a field of a status condition depends on the order of events.
// Only a status other than False does not, because many operators add a condition once it first becomes true.
func isIgnoredConditionField(path string, value any) bool {
	return isConditionPath(path) && (!strings.HasSuffix(path, "].status") || value == "False")
}

// objectGroup identifies an object across runs: by its key, or, if its name is generated, together with the
// others of its kind and owner.
type objectGroup struct {
	// key has no name if isGenerated is true.
	key, owner  api.Key
	isGenerated bool
}

func (r *objectRecord) getGroup() objectGroup {
	if r.hasGeneratedName() {
		return r.getGeneratedGroup()
	}
	return objectGroup{key: r.key}
}

func (r *objectRecord) getGeneratedGroup() objectGroup {
	group := objectGroup{key: api.Key{Group: r.key.Group, Kind: r.key.Kind, Namespace: r.key.Namespace}, isGenerated: true}
	owner := r.parent
	for owner != nil && (owner.hasGeneratedName() || owner.role == history.BuiltIn) {
		owner = owner.parent
	}
	if owner != nil && r.hasOwnerReference {
		group.owner = owner.key
	}
	return group
}

func (g objectGroup) compare(other objectGroup) int {
	return cmp.Or(g.key.Compare(other.key), g.owner.Compare(other.owner))
}

func (g objectGroup) String() string {
	switch {
	case !g.isGenerated:
		return g.key.String()
	case g.owner.Name != "":
		return fmt.Sprintf("the %ss of %s", g.key.Kind, g.owner)
	case g.key.Namespace != "":
		return fmt.Sprintf("the %ss in %s", g.key.Kind, g.key.Namespace)
	}
	return "the " + g.key.Kind + "s"
}

// mergedGroup is the merged content of the objects of one objectGroup. A nil pointer is an empty group.
type mergedGroup struct {
	members []*normalizedObject
	count   int
	// fields maps each path to the sorted values that the objects have there.
	fields history.Fields
}

func (g *mergedGroup) getValue(path string) any {
	switch {
	case g == nil:
		return nil
	case path == existencePath:
		return g.count
	}
	return g.fields[path]
}

// selectDifferingObject returns a member of either group that accounts for their difference at path.
func selectDifferingObject(actual, expected *mergedGroup, path string) *objectRecord {
	countLike := func(group *mergedGroup, object *normalizedObject) (count int) {
		for _, other := range cmp.Or(group, &mergedGroup{}).members {
			if other.fields[path] == object.fields[path] && other.record.getRelativeName() == object.record.getRelativeName() {
				count++
			}
		}
		return count
	}
	for _, groups := range [][2]*mergedGroup{{actual, expected}, {expected, actual}} {
		for _, object := range cmp.Or(groups[0], &mergedGroup{}).members {
			if countLike(groups[0], object) > countLike(groups[1], object) {
				return object.record
			}
		}
	}
	return cmp.Or(actual, expected).members[0].record
}

// getSnapshot returns the normalized end state, grouped by objectRecord.getGroup.
func (h *historyIndex) getSnapshot() map[objectGroup]*mergedGroup {
	if h.snapshot == nil {
		h.snapshot = h.groupEndObjects((*objectRecord).getGroup)
	}
	return h.snapshot
}

func (h *historyIndex) groupEndObjects(getGroup func(*objectRecord) objectGroup) map[objectGroup]*mergedGroup {
	members := map[objectGroup][]*normalizedObject{}
	for record := range h.iterateEnd() {
		if object := h.getEndObjects()[record.key]; object != nil {
			members[getGroup(record)] = append(members[getGroup(record)], object)
		}
	}
	groups := make(map[objectGroup]*mergedGroup, len(members))
	for group, objects := range members {
		groups[group] = &mergedGroup{members: objects, count: len(objects), fields: mergeFields(objects)}
	}
	return groups
}

func mergeFields(objects []*normalizedObject) history.Fields {
	if len(objects) == 1 {
		return objects[0].fields
	}
	values := map[string][]string{}
	for _, object := range objects {
		for path, value := range object.fields {
			values[path] = append(values[path], fmt.Sprint(value))
		}
	}
	fields := history.Fields{}
	for path, texts := range values {
		slices.Sort(texts)
		fields[path] = strings.Join(texts, ", ")
	}
	return fields
}
