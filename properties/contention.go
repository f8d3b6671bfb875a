package properties

import (
	"slices"
	"strings"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/models/api"
)

// concernsContendedChild reports whether the discrepancy is in a child whose name is in the specs of two users'
// objects that exist at the same time, or in the status of one of those. Timing decides which of them gets the child.
func concernsContendedChild(e *Evidence, d *discrepancy) bool {
	run := e.getRun()
	for _, child := range run.records {
		isChildAffected := d.object.descendsFrom(child.key)
		if child.role != history.Operator || child.parent == nil || !isChildAffected && (d.object.role != history.User || !hasPathPrefix(d.path, "status")) {
			continue
		}
		owner := child.getRoot()
		if isNamedInSpec(owner.latest, child.key) && slices.ContainsFunc(run.records, func(rival *objectRecord) bool {
			return rival.role == history.User && rival.key != owner.key && rival.key.Namespace == owner.key.Namespace && rival.key.Kind == owner.key.Kind &&
				rival.createStep < owner.removeStep && owner.createStep < rival.removeStep && isNamedInSpec(rival.latest, child.key) &&
				(isChildAffected || d.object.key == rival.key || d.object.key == owner.key)
		}) {
			return true
		}
	}
	return false
}

// isNamedInSpec reports whether the spec of object refers to key by its name.
func isNamedInSpec(object api.Object, key api.Key) bool {
	for path, value := range history.FlattenObject(object) {
		if hasPathPrefix(path, "spec") && (value == key.Name || value == key.Namespace+"/"+key.Name || strings.HasSuffix(path, "["+key.Name+"]")) {
			return true
		}
	}
	return false
}
