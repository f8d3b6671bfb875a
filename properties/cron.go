package properties

import (
	"slices"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/internal/jsonvalue"
)

func (r *objectRecord) isCronJob() bool {
	return r != nil && r.key.Group == batchv1.GroupName && r.key.Kind == "CronJob"
}

// isScheduledByCronJob reports whether the object is a Job that a CronJob started, or descends from one. r may be nil.
func (r *objectRecord) isScheduledByCronJob() bool {
	return r != nil && (r.role == history.BuiltIn && r.parent.isCronJob() || r.parent.isScheduledByCronJob())
}

// getCronDrivenFields returns the fields that operators change after a CronJob's scheduled time, and before the next
// user action or probe.
func (h *historyIndex) getCronDrivenFields() []periodicField {
	if h.cronDrivenFields != nil {
		return h.cronDrivenFields
	}
	h.cronDrivenFields = []periodicField{}
	var cause *history.Step
	for i, change := range h.iterateChanges(0) {
		switch step, record := &h.Steps[i], h.getRecord(change); {
		case step.Actor.Role == history.BuiltIn && change.After != nil && !isTerminating(change.After):
			if record.isScheduledByCronJob() || record.isCronJob() && jsonvalue.Lookup(change.After.Object, "status", "lastScheduleTime") != nil {
				cause = step
			}
		case step.Actor.Role == history.Operator && cause != nil && step.Action == cause.Action && step.Phase == cause.Phase:
			h.cronDrivenFields = append(h.cronDrivenFields, h.listPeriodicFields(change)...)
		}
	}
	return h.cronDrivenFields
}

// isCronDriven reports whether d depends on a CronJob's scheduled times, of which runs of different lengths reach
// different numbers.
func isCronDriven(e *Evidence, d *discrepancy) bool {
	field := newPeriodicField(d.object, d.path)
	return d.object.isScheduledByCronJob() || slices.ContainsFunc(append(e.listReferences(Interleaved), e.getRun()), func(run *historyIndex) bool {
		return slices.ContainsFunc(run.getCronDrivenFields(), field.isCoveredBy)
	})
}
