package properties

import (
	"encoding/json"
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/internal/jsonvalue"
	"github.com/levelcheck/levelcheck/models/api"
)

// Ownership holds if the operator leaves alone what belongs to others: the children of another owner, the
// objects that a user deleted, and the labels, annotations and finalizers of other writers.
var Ownership = newProperty(Property{
	Name: "ownership",
	Fix:  "Check metav1.IsControlledBy before you write an existing child, never create the reconciled object, and merge into metadata maps instead of replacing them.",
}, func(e *Evidence) (findings []Finding) {
	run := e.getRun()
	for i, change := range run.iterateChanges(0) {
		if run.Steps[i].Actor.Role != history.Operator {
			continue
		}
		for _, finding := range slices.Concat(findForeignWrite(run, i, change), findRecreation(run, i, change), findRemovedMetadata(run, i, change)) {
			finding.Step = i
			findings = append(findings, finding)
		}
	}
	return findings
})

func findController(run *historyIndex, object api.Object) *objectRecord {
	if object == nil {
		return nil
	}
	for _, reference := range jsonvalue.Get[[]any](object.Object, "metadata", "ownerReferences") {
		if jsonvalue.Get[bool](reference, "controller") {
			return run.recordByUID[types.UID(jsonvalue.Get[string](reference, "uid"))]
		}
	}
	return nil
}

// findForeignWrite reports a change to a child of one user's object in the reconcile of a peer: an object of
// the same kind or the same name. Objects of other kinds may exist to act on it, as a backup does.
func findForeignWrite(run *historyIndex, stepIndex int, change api.Change) []Finding {
	child, controller, successor := run.getRecord(change), findController(run, change.Before), findController(run, change.After)
	if controller == nil || child.role != history.Operator {
		return nil
	}
	isLive := func(record *objectRecord) bool { return record.deleteStep > stepIndex }
	if successor != nil && successor != controller && successor.role == history.User && controller.role == history.User && isLive(controller) && isLive(successor) {
		return []Finding{newFinding(foreignWrite, child, "metadata.ownerReferences", "the operator moved %s from the live %s to %s", child.key, controller.key, successor.key)}
	}
	subject := run.findSubject(run.Steps[stepIndex].Call.Reconcile)
	if subject == nil || subject.role != history.User || controller.role != history.User || subject == controller ||
		subject.key.Kind != controller.key.Kind && subject.key.Name != controller.key.Name {
		return nil
	}
	// A child whose controller is deleted is garbage: anyone may adopt, release or delete it.
	if !isLive(controller) && (successor != controller || child.deleteStep <= stepIndex) {
		return nil
	}
	description := controller.key.String()
	if controller.key == subject.key {
		description = "another " + controller.key.Kind + " with the same name"
	}
	finding := newFinding(foreignWrite, child, "", "the reconcile of %s changed %s, whose controller is %s", subject.key, child.key, description)
	finding.Objects = append(finding.Objects, subject.key, controller.key)
	return []Finding{finding}
}

// findRecreation reports the creation of a user's deleted object in its own reconcile, as server-side apply
// from a stale cache causes.
func findRecreation(run *historyIndex, stepIndex int, change api.Change) []Finding {
	if change.Before != nil {
		return nil
	}
	previous, reconcile := run.findRecordAt(change.Key, stepIndex-1), run.Steps[stepIndex].Call.Reconcile
	if previous == nil || previous.role != history.User || reconcile != nil && !reconcile.HasSubject(change.Key) {
		return nil
	}
	return []Finding{newFinding(foreignWrite, previous, "", "the operator re-created %s after it was deleted", change.Key)}
}

// findRemovedMetadata reports the labels and annotations, also of a Pod template, that the change removes
// from a user's object after another writer set them, and the finalizers of the third-party writer.
func findRemovedMetadata(run *historyIndex, stepIndex int, change api.Change) (findings []Finding) {
	object, call := run.getRecord(change), run.Steps[stepIndex].Call
	if change.Before == nil || object.role != history.User && object.role != history.Harness || call.Subresource == "status" || call.Verb == "delete" {
		return nil
	}
	for _, difference := range diffChange(change) {
		container := metadataMapPattern.FindString(difference.Path)
		if difference.Path == "metadata.finalizers["+history.ThirdPartyFinalizer+"]" {
			container = "metadata.finalizers"
		}
		if difference.New != nil || container == "" || change.After == nil {
			continue
		}
		if author := findAuthor(run, stepIndex, object, difference.Path); author != nil && author.Actor.Role != history.Operator {
			finding := newFinding(foreignWrite, object, difference.Path, "the operator removed %s from %s, which %s had set", difference.Path, object.key, formatWriter(author))
			// Replacing a map removes whichever keys it has, so the ID names the map.
			finding.About = formatAbout(object, container)
			findings = append(findings, finding)
		}
	}
	return findings
}

var metadataMapPattern = regexp.MustCompile(`^(spec\.(.+\.)?)?metadata\.(labels|annotations)\b`)

// findAuthor returns the last step before stepIndex that added path to object. It returns nil if its request
// does not name the key, because the operator's webhook or a built-in controller then added it.
func findAuthor(run *historyIndex, stepIndex int, object *objectRecord, path string) *history.Step {
	for i := stepIndex - 1; i >= object.createStep; i-- {
		step := &run.Steps[i]
		for _, change := range step.Changes {
			if run.getRecord(change) != object || history.FlattenObject(change.Before)[path] != nil {
				continue
			}
			var body map[string]any
			if step.Call == nil || json.Unmarshal(step.Call.Body, &body) != nil || history.FlattenObject(&unstructured.Unstructured{Object: body})[path] == nil {
				return nil
			}
			return step
		}
	}
	return nil
}
