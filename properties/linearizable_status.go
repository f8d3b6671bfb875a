package properties

import (
	"bytes"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"

	"github.com/anishathalye/porcupine"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/models/api"
	"github.com/levelcheck/levelcheck/models/status"
)

// LinearizableStatus holds if each read-modify-write of a status or a finalizer list could have happened at
// one instant, so that none drops or reverts a value that its author never read.
var LinearizableStatus = newProperty(Property{
	Name:     "linearizable-status",
	Compares: true,
	Fix:      "Write with the resourceVersion that you read (Update, or MergeFromWithOptimisticLock), and after a conflict recompute the change from the new object.",
}, func(e *Evidence) (findings []Finding) {
	run := e.getRun()
	writesByObject := listWrites(run)
	for _, object := range run.records {
		for i, w := range writesByObject[object] {
			if call := w.step.Call; w.step.Actor.Role == history.Operator && call.Reconcile == nil && call.Verb == "patch" && call.Subresource == "status" {
				findings = append(findings, Finding{
					About: w.Key.Kind + ".unchecked", Advisory: true,
					Message: fmt.Sprintf("not checked: a patch of the status of %s was sent without a reconcile's context, so the version that it was based on is unknown", w.Key),
				})
			}
			findings = append(findings, findLostUpdates(e, object, writesByObject[object], i)...)
		}
	}
	return findings
})

func findLostUpdates(e *Evidence, object *objectRecord, writes []write, index int) (findings []Finding) {
	base := findStaleBase(writes, index)
	if base == nil {
		return nil
	}
	w := writes[index]
	author, isApply := formatWriter(w.step), w.step.Call.Verb == "apply"
	for _, path := range listLostIncrements(e, w, base) {
		finding := newFinding(revertedWrite, object, path, "%s incremented %s of %s from a stale value, and that count is still too low at quiescence", author, path, w.Key)
		finding.Step, finding.isPermanent = w.stepIndex, true
		findings = append(findings, finding)
	}
	_, reverts := splitIntent(writes, index)
	if len(reverts) == 0 {
		return findings
	}
	// The commit order does not explain the result, so check whether any other order does.
	model, operations := buildWindow(writes, index)
	if porcupine.CheckOperations(model, operations) {
		return findings
	}
	for _, revert := range slices.SortedStableFunc(slices.Values(reverts), compareRelevance) {
		finding := newFinding(revertedWrite, object, revert.Path, "%s wrote %s from a stale copy, and reverted %s", author, w.Key, history.Difference{Path: revert.Path, Old: revert.New, New: revert.Old})
		switch lastWriter, isShared := findLastWriter(writes[:index], revert.Path, author); {
		// Server-side apply takes another manager's field only by naming it, whatever it had read.
		case lastWriter != author && !isShared && !isApply:
			finding.Message, finding.isPermanent = finding.Message+", which "+lastWriter+" had written", true
		case isMissingAtEnd(e, w, revert):
			finding.Message, finding.isPermanent = finding.Message+", which is still missing at quiescence", true
		default:
			finding.Message += " temporarily"
		}
		finding.Step, finding.RenderHTML = w.stepIndex, func(page io.Writer) error {
			_, info := porcupine.CheckOperationsVerbose(model, operations, 0)
			return porcupine.Visualize(model, info, page)
		}
		findings = append(findings, finding)
	}
	return findings
}

// windowSize bounds the writes on each side of a stale one, and so porcupine's search.
const windowSize = 8

// buildWindow returns the model and the operations for the writes around the one at index.
func buildWindow(writes []write, index int) (porcupine.Model, []porcupine.Operation) {
	from, to := max(0, index-windowSize), min(len(writes), index+windowSize+1)
	var operations []porcupine.Operation
	var writers []string
	for i := from; i < to; i++ {
		w := writes[i]
		intent, _ := splitIntent(writes, i)
		startStep := w.stepIndex
		if w.step.Call != nil && w.step.Call.Reconcile != nil {
			startStep = w.step.Call.Reconcile.StartStep
		}
		if !slices.Contains(writers, formatWriter(w.step)) {
			writers = append(writers, formatWriter(w.step))
		}
		clientID := slices.Index(writers, formatWriter(w.step))
		for _, earlier := range operations {
			if earlier.ClientId == clientID {
				startStep = max(startStep, int(earlier.Return/2)+1) // The writes of one writer do not overlap.
			}
		}
		operations = append(operations, porcupine.Operation{
			ClientId: clientID, Input: intent, Output: getGuardedFields(w.After), Call: int64(2 * min(startStep, w.stepIndex)), Return: int64(2*w.stepIndex + 1),
		})
	}
	last := operations[len(operations)-1]
	read := porcupine.Operation{ClientId: len(writers), Input: status.Intent{}, Output: last.Output, Call: last.Return + 1, Return: last.Return + 2}
	return status.NewModel(getGuardedFields(writes[from].Before)), append(operations, read)
}

// getEndValues returns the field at path of w's object at the end of the run and of each sequential
// reference. ok is false if the object no longer exists.
func getEndValues(e *Evidence, w write, path string) (actual any, expected []any, ok bool) {
	end := e.Run.End[w.Key]
	if e.Run.IsTerminated() || end == nil || end.GetUID() != w.After.GetUID() {
		return nil, nil, false
	}
	for _, reference := range e.listReferences(Sequential) {
		expected = append(expected, history.MaskTimestamps(getGuardedFields(reference.End[w.Key])[path]))
	}
	return history.MaskTimestamps(getGuardedFields(end)[path]), expected, len(expected) > 0
}

// isMissingAtEnd reports whether the references end with the value that revert undid, and the run does not.
func isMissingAtEnd(e *Evidence, w write, revert history.Difference) bool {
	lost := history.MaskTimestamps(revert.Old)
	actual, expected, ok := getEndValues(e, w, revert.Path)
	// A restored condition whose status is False is equivalent to none.
	if !ok || actual == lost || lost == nil && isIgnoredConditionField(revert.Path, actual) {
		return false
	}
	// An item with a unique ID occurs in no reference, but makes the reference's list longer.
	list, _, isInList := strings.Cut(revert.Path, "[")
	return !slices.ContainsFunc(expected, func(value any) bool { return value != lost }) ||
		isInList && actual == nil && !slices.ContainsFunc(e.listReferences(Sequential), func(reference *historyIndex) bool {
			return countItems(reference.End[w.Key], list) <= countItems(e.Run.End[w.Key], list) || !reference.isAppendOnly(w.Key, list)
		})
}

func countItems(object api.Object, list string) int {
	names := map[string]bool{}
	for path := range getGuardedFields(object) {
		if item, ok := strings.CutPrefix(path, list+"["); ok {
			name, _, _ := strings.Cut(item, "].")
			names[name] = true
		}
	}
	return len(names)
}

// isAppendOnly reports whether a list in the status of the object at key is a log that never shrinks.
func (h *historyIndex) isAppendOnly(key api.Key, list string) bool {
	for _, change := range h.iterateChanges(0) {
		if change.Key == key && change.After != nil && countItems(change.After, list) < countItems(change.Before, list) {
			return false
		}
	}
	return !strings.HasSuffix(list, "onditions")
}

// listLostIncrements returns the counters that w set to one more than it had read, although they had
// increased since, and that end lower than in every sequential reference. As plain values, two such writes
// are linearizable; as increments, one is lost.
func listLostIncrements(e *Evidence, w write, base history.Fields) (paths []string) {
	// A write to the main resource cannot change a status that has its own subresource.
	if w.step.Call.Subresource != "status" && reflect.DeepEqual(w.Before.Object["status"], w.After.Object["status"]) {
		return nil
	}
	before := getGuardedFields(w.Before)
	for path, value := range getGuardedFields(w.After) {
		sent, _ := value.(int64)
		read, _ := base[path].(int64)
		stored, _ := before[path].(int64)
		isInRequest := bytes.Contains(w.step.Call.Body, []byte(`"`+path[strings.LastIndex(path, ".")+1:]+`"`))
		if sent != read+1 || stored < sent || !isInRequest || strings.HasSuffix(path, "bservedGeneration") {
			continue
		}
		actual, expected, ok := getEndValues(e, w, path)
		final, _ := actual.(int64)
		if ok && !slices.ContainsFunc(expected, func(value any) bool { count, _ := value.(int64); return count <= final }) {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths
}
