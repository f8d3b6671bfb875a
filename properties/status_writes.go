package properties

import (
	"maps"
	"slices"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/models/api"
	"github.com/levelcheck/levelcheck/models/status"
)

// write is an accepted write to an object. If it changed nothing, Before and After are equal.
type write struct {
	api.Change
	step      *history.Step
	stepIndex int
	// splitIntent computes intent and reverts on first use.
	intent, reverts status.Intent
	isSplit         bool
}

func listWrites(run *historyIndex) map[*objectRecord][]write {
	writes := map[*objectRecord][]write{}
	for i := range run.Steps {
		step := &run.Steps[i]
		changes := step.Changes
		if call := step.Call; len(changes) == 0 && call.IsWrite() && call.OK() && call.Subresource == "status" && call.Stored != nil {
			changes = []api.Change{{Key: call.Key, Before: call.Stored, After: call.Stored}}
		}
		for _, change := range changes {
			if change.After != nil {
				writes[run.getRecord(change)] = append(writes[run.getRecord(change)], write{Change: change, step: step, stepIndex: i})
			}
		}
	}
	return writes
}

// getGuardedFields returns the fields that LinearizableStatus checks. object may be nil.
func getGuardedFields(object api.Object) history.Fields {
	fields := history.FlattenObject(object)
	maps.DeleteFunc(fields, func(path string, _ any) bool {
		return !hasPathPrefix(path, "status") && !hasPathPrefix(path, "metadata.finalizers")
	})
	return fields
}

// findStaleBase returns the state that the author of the write at index assumed: its reconcile's first
// read, plus that reconcile's own writes. It returns nil if that state was current, or is unknown.
func findStaleBase(writes []write, index int) history.Fields {
	w, call := writes[index], writes[index].step.Call
	if w.Before == nil || call == nil || call.Reconcile == nil {
		return nil
	}
	reads := call.Reconcile.Reads[:call.ReadCount]
	firstRead := slices.IndexFunc(reads, func(read history.Read) bool { return read.UID == w.Before.GetUID() })
	if firstRead < 0 {
		return nil
	}
	readIndex := index - 1
	for readIndex >= 0 && writes[readIndex].After.GetResourceVersion() != reads[firstRead].ResourceVersion {
		readIndex--
	}
	isOwn := func(other write) bool { return other.step.Call != nil && other.step.Call.Reconcile == call.Reconcile }
	if readIndex < 0 || !slices.ContainsFunc(writes[readIndex+1:index], func(other write) bool { return !isOwn(other) && other.Before != other.After }) {
		return nil
	}
	base := getGuardedFields(writes[readIndex].After)
	for _, other := range writes[readIndex+1 : index] {
		if isOwn(other) {
			base = status.Intent(getGuardedFields(other.Before).Diff(getGuardedFields(other.After))).Apply(base)
		}
	}
	return base
}

// splitIntent divides the changes of the write at index into those that its author meant, and those that
// only restore the stale state that it had read.
func splitIntent(writes []write, index int) (intent, reverts status.Intent) {
	w := &writes[index]
	if !w.isSplit {
		base := findStaleBase(writes, index)
		for _, difference := range getGuardedFields(w.Before).Diff(getGuardedFields(w.After)) {
			if base != nil && base[difference.Path] == difference.New {
				w.reverts = append(w.reverts, difference)
			} else {
				w.intent = append(w.intent, difference)
			}
		}
		w.isSplit = true
	}
	return w.intent, w.reverts
}

// findLastWriter returns who last changed the field at path, and whether author has ever meant to change it.
func findLastWriter(writes []write, path, author string) (lastWriter string, isShared bool) {
	hasPath := func(difference history.Difference) bool { return difference.Path == path }
	for i := range writes {
		if intent, reverts := splitIntent(writes, i); slices.ContainsFunc(intent, hasPath) {
			lastWriter = formatWriter(writes[i].step)
			isShared = isShared || lastWriter == author
		} else if slices.ContainsFunc(reverts, hasPath) {
			lastWriter = formatWriter(writes[i].step)
		}
	}
	return lastWriter, isShared
}
