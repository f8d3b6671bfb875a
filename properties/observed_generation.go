package properties

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/internal/jsonvalue"
	"github.com/levelcheck/levelcheck/models/api"
)

const observedGenerationPath = "status.observedGeneration"

// ObservedGeneration holds if an observedGeneration in a status never names a spec that its writer did not
// act on, and equals the generation at quiescence while the object's reconciles succeed.
var ObservedGeneration = newProperty(Property{
	Name:     "observed-generation",
	Compares: true,
	Fix:      "In every reconcile, copy the generation from the object that it acted on, not from one fetched afterwards.",
}, func(e *Evidence) []Finding {
	return append(findUnreadGenerations(e.getRun()), findLaggingGenerations(e.getRun())...)
})

func findUnreadGenerations(run *historyIndex) (findings []Finding) {
	type reconcileAndObject struct {
		reconcile *history.Reconcile
		object    *objectRecord
	}
	// ownIncrements counts the increments of an object's generation that a reconcile caused itself.
	generations, ownIncrements := map[history.Read]int64{}, map[reconcileAndObject]int64{}
	for i, change := range run.iterateChanges(0) {
		if change.After == nil {
			continue
		}
		call, record, generation := run.Steps[i].Call, run.getRecord(change), change.After.GetGeneration()
		generations[history.Read{UID: record.uid, ResourceVersion: change.After.GetResourceVersion()}] = generation
		if run.Steps[i].Actor.Role != history.Operator || change.Before == nil {
			continue
		}
		key := reconcileAndObject{call.Reconcile, record}
		ownIncrements[key] += generation - change.Before.GetGeneration()
		claimed := getObservedGeneration(change.After)
		if claimed <= getObservedGeneration(change.Before) {
			continue
		}
		usedGeneration, verb := generation, "read"
		if call.Reconcile != nil {
			usedGeneration, verb = findUsedGeneration(call.Reconcile.Reads[:call.ReadCount], record.uid, generations)
		}
		if usedGeneration > 0 && claimed > usedGeneration+ownIncrements[key] {
			finding := newFinding(unreadGeneration, record, observedGenerationPath, "%s says that generation %d was observed, but the writer had %s only generation %d", record.key, claimed, verb, usedGeneration)
			finding.Step, finding.call = i, call
			findings = append(findings, finding)
		}
	}
	return findings
}

// findUsedGeneration returns the highest generation of the object with uid that a reconcile with these reads
// can have acted on, or 0 if it read none. If it read or wrote other objects, and none after it fetched a
// newer generation, it acted on the older one.
func findUsedGeneration(reads []history.Read, uid types.UID, generations map[history.Read]int64) (generation int64, verb string) {
	var lastRead, lastUsed int64
	for _, read := range reads {
		if read.UID == uid {
			lastRead = max(lastRead, generations[read])
		} else {
			lastUsed = lastRead
		}
	}
	if lastUsed > 0 && lastUsed < lastRead {
		return lastUsed, "acted on"
	}
	return lastRead, "read"
}

// isMeantForPredecessor reports whether the write may have been computed for an earlier object with the same
// name. The next reconcile corrects it.
func isMeantForPredecessor(e *Evidence, d *discrepancy) bool {
	return slices.ContainsFunc(e.getRun().recordsByKey[d.object.key], func(other *objectRecord) bool {
		return other.createStep < d.object.createStep && (d.call.Reconcile == nil || hasRead(d.call.Reconcile, other.uid))
	})
}

func findLaggingGenerations(run *historyIndex) (findings []Finding) {
	if run.IsTerminated() {
		return nil
	}
	for record, object := range run.iterateEnd() {
		claimed := getObservedGeneration(object)
		if claimed == 0 || claimed >= object.GetGeneration() || isTerminating(object) || run.builtInStatusKinds[record.key.Kind] {
			continue
		}
		if last := run.findLastReconcile(record.key); last == nil || last.Err == "" {
			finding := newFinding(laggingGeneration, record, observedGenerationPath, "at quiescence, %s is at generation %d, and its status has observed only %d", record.key, object.GetGeneration(), claimed)
			finding.About = record.key.Kind + ".lag"
			findings = append(findings, finding)
		}
	}
	return findings
}

// getObservedGeneration returns the highest observedGeneration in object's status and its conditions, or 0.
func getObservedGeneration(object api.Object) int64 {
	highest := jsonvalue.Get[int64](object.Object, "status", "observedGeneration")
	for _, condition := range jsonvalue.Get[[]any](object.Object, "status", "conditions") {
		highest = max(highest, jsonvalue.Get[int64](condition, "observedGeneration"))
	}
	return highest
}
