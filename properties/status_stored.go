package properties

import (
	"cmp"
	"encoding/json"
	"maps"
	"reflect"
	"slices"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/internal/jsonvalue"
)

// StatusStored holds if the server stores the status that the operator sends for a custom resource. It
// discards a status that is sent through the main resource, and prunes the fields that the CRD lacks.
var StatusStored = newProperty(Property{
	Name: "status-stored",
	Fix:  "Write the status with Status().Update or Status().Patch, and regenerate the CRD (make manifests) after adding a field.",
}, func(e *Evidence) (findings []Finding) {
	run := e.getRun()
	type target struct {
		object      *objectRecord
		subresource string
	}
	// Only the last write counts: an operator may send a status with a metadata update and store it afterwards.
	isChecked, hasStatusWrite := map[target]bool{}, map[*objectRecord]bool{}
	for _, step := range run.Steps {
		if call := step.Call; step.Actor.Role == history.Operator && call.IsWrite() && call.Subresource == "status" && call.Stored != nil {
			hasStatusWrite[run.recordByUID[call.Stored.GetUID()]] = true
		}
	}
	for i, step := range slices.Backward(run.Steps) {
		call := step.Call
		if step.Actor.Role != history.Operator || !call.IsWrite() || !call.OK() || call.IsDryRun || call.Stored == nil || isTerminating(call.Stored) || !isCustomGroup(call.Key.Group) {
			continue
		}
		object, stored := run.recordByUID[call.Stored.GetUID()], call.Stored
		// A delete or an error may have come before a status write that would have followed.
		isMainResource := call.Subresource == "" && object != nil && !hasStatusWrite[object] && object.deleteStep == never && (call.Reconcile == nil || call.Reconcile.Err == "")
		if object == nil || isChecked[target{object, call.Subresource}] || call.Subresource != "status" && !isMainResource {
			continue
		}
		if isChecked[target{object, call.Subresource}] = true; len(step.Changes) > 0 {
			stored = step.Changes[0].Latest()
		}
		var sent struct{ Status any }
		_ = json.Unmarshal(call.Body, &sent) // A JSON patch has no status key.
		for _, path := range listDiscardedPaths("status", sent.Status, stored.Object["status"], isMainResource) {
			finding := newFinding(otherWrite, object, path, "the server prunes %s of %s, because the CRD's schema lacks that field", path, object.key)
			if isMainResource {
				finding = newFinding(otherWrite, object, "status", "the operator sends the status of %s through the main resource, where the server discards it", object.key)
			}
			finding.Step = i
			findings = append(findings, finding)
		}
	}
	return findings
})

// listDiscardedPaths returns the paths at which sent has a value other than zero and stored has none, or,
// if comparesValues is true, has another.
func listDiscardedPaths(path string, sent, stored any, comparesValues bool) (paths []string) {
	switch sent := sent.(type) {
	case map[string]any:
		stored, _ := stored.(map[string]any)
		for _, name := range slices.Sorted(maps.Keys(sent)) {
			paths = append(paths, listDiscardedPaths(path+"."+name, sent[name], stored[name], comparesValues)...)
		}
	case []any:
		// If the lengths differ, the server has merged the lists, and the indexes do not correspond.
		stored, _ := stored.([]any)
		for i := 0; i < len(sent) && (len(stored) == 0 || len(stored) == len(sent)); i++ {
			var storedItem any
			if len(stored) > 0 {
				storedItem = stored[i]
			}
			if name := cmp.Or(jsonvalue.Get[string](sent[i], "type"), jsonvalue.Get[string](sent[i], "name")); storedItem == nil ||
				name == cmp.Or(jsonvalue.Get[string](storedItem, "type"), jsonvalue.Get[string](storedItem, "name")) {
				paths = append(paths, listDiscardedPaths(path+"["+name+"]", sent[i], storedItem, comparesValues)...)
			}
		}
	case nil:
	default:
		_, isString := sent.(string)
		if !reflect.ValueOf(sent).IsZero() && (stored == nil || comparesValues && isString && stored != sent) {
			paths = append(paths, path)
		}
	}
	return paths
}
