package properties

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/models/api"
)

// periodicField identifies work that timers keep causing. An empty path stands for creating and deleting
// objects of the kind.
type periodicField struct {
	root       api.Key
	kind, path string
}

func newPeriodicField(object *objectRecord, path string) periodicField {
	root := object.getRoot()
	field := periodicField{root: root.key, kind: object.key.Kind, path: path}
	if root.hasGeneratedName() {
		field.root.Name = ""
	}
	return field
}

func (f periodicField) isCoveredBy(other periodicField) bool {
	return f.root == other.root && f.kind == other.kind && (other.path == "" || hasPathPrefix(f.path, other.path))
}

// listPeriodicFields returns the fields that change touches.
func (h *historyIndex) listPeriodicFields(change api.Change) (fields []periodicField) {
	if change.Before == nil || change.After == nil {
		return []periodicField{newPeriodicField(h.getRecord(change), "")}
	}
	for _, difference := range diffChange(change) {
		path := difference.Path
		if difference.Old == nil || difference.New == nil {
			path, _, _ = strings.Cut(path, "[") // Items are added and removed, so the whole list varies.
		}
		fields = append(fields, newPeriodicField(h.getRecord(change), path))
	}
	return fields
}

// getPeriodicFields returns the fields that the steps marked Periodic change. The value is false for a kind
// whose objects are only created or only deleted, which is progress that must end.
func (h *historyIndex) getPeriodicFields() map[periodicField]bool {
	if h.periodicFields != nil {
		return h.periodicFields
	}
	h.periodicFields = map[periodicField]bool{}
	isCreated, isDeleted := map[periodicField]bool{}, map[periodicField]bool{}
	for i, change := range h.iterateChanges(0) {
		if !h.Steps[i].Periodic {
			continue
		}
		for _, field := range h.listPeriodicFields(change) {
			isCreated[field], isDeleted[field] = isCreated[field] || change.Before == nil, isDeleted[field] || change.After == nil
			h.periodicFields[field] = field.path != "" || isCreated[field] && isDeleted[field]
		}
	}
	return h.periodicFields
}

// isPeriodicInReferences reports whether a reference has periodic work that covers field.
func isPeriodicInReferences(e *Evidence, field periodicField) bool {
	for _, reference := range e.References {
		for periodic, isCyclic := range reference.getIndex().getPeriodicFields() {
			if isCyclic && field.isCoveredBy(periodic) {
				return true
			}
		}
	}
	return false
}

// isTimerDriven reports whether the passage of time alone changes the field, without faults or probes.
func isTimerDriven(e *Evidence, d *discrepancy) bool {
	if isErrorReport(d) || d.class != repeatedProbeChange && isCronDriven(e, d) {
		return true
	}
	if d.class == repeatedProbeChange {
		return isChangedWhileIdle(e, d)
	}
	return isPeriodicInReferences(e, newPeriodicField(d.object, d.path)) || d.class == probeChange && isChangedWhileIdle(e, d)
}

const (
	// minPeriodicChanges is the number of changes in the final periodic range that makes a field recurrent.
	minPeriodicChanges = 3
	// minTimerPeriod is the mean interval between changes below which periodic work is a hot loop. Retries
	// after conflicts start at 5 ms.
	minTimerPeriod = 100 * time.Millisecond
)

// periodicActivity summarizes the operators' changes to one field in the final periodic range.
type periodicActivity struct {
	object *objectRecord
	steps  []int
	// addedCount and removedCount count objects, or the entries of a list or map.
	addedCount, removedCount int
}

// findEndlessActivity reports periodic work that no correct controller has: a write conflict loop, growth
// without bound, and work that only the faulted run has.
func findEndlessActivity(e *Evidence) (findings []Finding) {
	run := e.getRun()
	if !run.Quiescence.Periodic {
		return nil
	}
	if conflict, ok := findWriteConflict(run, run.Quiescence.PeriodicStart); ok {
		return []Finding{conflict}
	}
	activities, fields := collectPeriodicActivity(run)
	for _, field := range fields {
		activity := activities[field]
		count := len(activity.steps)
		if count < minPeriodicChanges {
			continue
		}
		subject := field.path + " of " + activity.object.key.String()
		if field.path == "" {
			subject = fmt.Sprintf("the set of %ss of %s", field.kind, activity.object.getRoot().key)
		}
		_, isInReference := e.References[0].getIndex().getPeriodicFields()[field]
		var finding Finding
		switch elapsed := run.Steps[activity.steps[count-1]].Time - run.Steps[activity.steps[0]].Time; {
		case activity.removedCount == 0 && activity.addedCount >= minPeriodicChanges && run.isStillActive(activity):
			finding = newFinding(noProgress, activity.object, field.path, "growth without bound: %s keeps growing, and nothing is removed", subject)
		case field.path != "" && elapsed > 0 && elapsed < time.Duration(count)*minTimerPeriod && run.isStillActive(activity):
			finding = newFinding(noProgress, activity.object, field.path, "hot loop: %s changes every %s without end", subject, (elapsed / time.Duration(count-1)).Round(time.Millisecond))
		case !isInReference && !isPeriodicInReferences(e, field) && run.isStillActive(activity):
			finding = newFinding(noProgress, activity.object, field.path, "endless activity: %s keeps changing after the faults have ended; no fault-free run has that periodic work", subject)
		default:
			continue
		}
		finding.Step = activity.steps[minPeriodicChanges-1]
		findings = append(findings, finding)
	}
	// One loop usually changes several fields, so report only the first for each owner.
	return slices.CompactFunc(findings, func(a, b Finding) bool { return a.object.getRoot() == b.object.getRoot() })
}

// isStillActive reports whether the activity continues into the last third of the final periodic range.
func (h *historyIndex) isStillActive(activity *periodicActivity) bool {
	end := slices.IndexFunc(h.Steps, func(step history.Step) bool { return step.Phase != history.Chaos })
	if end < 0 {
		end = len(h.Steps)
	}
	return activity.steps[len(activity.steps)-1] >= end-(end-h.Quiescence.PeriodicStart)/3
}

// collectPeriodicActivity returns the activities of the final periodic range, and their keys in order of
// occurrence.
func collectPeriodicActivity(run *historyIndex) (activities map[periodicField]*periodicActivity, fields []periodicField) {
	activities = map[periodicField]*periodicActivity{}
	getActivity := func(field periodicField, object *objectRecord) *periodicActivity {
		if activities[field] == nil {
			activities[field], fields = &periodicActivity{object: object}, append(fields, field)
		}
		return activities[field]
	}
	for i, change := range run.iterateChanges(run.Quiescence.PeriodicStart) {
		step, record := &run.Steps[i], run.getRecord(change)
		switch {
		case step.Phase != history.Chaos:
			return activities, fields
		case change.After == nil:
			// A built-in controller may be the one that removes the objects, as with a Job's TTL.
			getActivity(newPeriodicField(record, ""), record).removedCount++
		case step.Actor.Role != history.Operator:
		case change.Before == nil:
			activity := getActivity(newPeriodicField(record, ""), record)
			activity.steps, activity.addedCount = append(activity.steps, i), activity.addedCount+1
		case record.createStep < run.Quiescence.PeriodicStart:
			differences := diffChange(change)
			for j, field := range run.listPeriodicFields(change) {
				activity := getActivity(field, record)
				if !slices.Contains(activity.steps, i) {
					activity.steps = append(activity.steps, i)
				}
				if differences[j].Old == nil {
					activity.addedCount++
				} else if differences[j].New == nil {
					activity.removedCount++
				}
			}
		}
	}
	return activities, fields
}
