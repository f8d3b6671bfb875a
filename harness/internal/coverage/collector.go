package coverage

import (
	"math"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/harness/schedule"
	"github.com/levelcheck/levelcheck/internal/jsonvalue"
	"github.com/levelcheck/levelcheck/models/api"
)

// collector builds the Record of one run.
type collector struct {
	run     *history.History
	samples []api.Object
	facts   sets.Set[Fact]
	// subjects lists the objects that stand for the samples, and subjectByKey holds those that are live.
	subjects     []*subject
	subjectByKey map[api.Key]*subject
	childKeys    sets.Set[api.Key]
	// bodyByKey holds each user's object as the actions wrote it, without defaults or conversion.
	bodyByKey map[api.Key]map[string]any
}

// Collect returns the record of run. firedFaults lists the faults that were injected. samples is empty for a
// custom workload, all of whose objects then count as samples.
func Collect(run *history.History, firedFaults []schedule.Fault, samples []api.Object) Record {
	c := &collector{
		run: run, samples: samples, facts: sets.New[Fact](),
		subjectByKey: map[api.Key]*subject{}, childKeys: sets.New[api.Key](), bodyByKey: map[api.Key]map[string]any{},
	}
	pendingActions := run.AppliedActions
	for i := range run.Steps {
		for ; len(pendingActions) > 0 && pendingActions[0].Step <= i; pendingActions = pendingActions[1:] {
			c.addAction(pendingActions[0])
		}
		step := &run.Steps[i]
		c.addRequest(step)
		for _, change := range step.Changes {
			if !step.IsBookkeeping(change.Key) {
				c.addChange(step, i, change)
			}
		}
	}
	for i := range run.BackgroundCalls {
		c.addRequest(&run.BackgroundCalls[i])
	}
	for _, fault := range firedFaults {
		if at := fault.At; at.IsCall() {
			c.facts.Insert(Fact{Type: siteFaulted, Verb: at.Verb, Kind: at.Kind, Subresource: at.Subresource, Name: fault.Kind})
		}
	}
	var record Record
	// An operator may answer an injected error with an early return, which is neither a success nor its own failure.
	if len(firedFaults) == 0 {
		record.Error = c.addOutcomes()
	}
	record.Facts = c.facts.UnsortedList()
	return record
}

func (c *collector) addAction(applied history.AppliedAction) {
	action, key := applied.Action, applied.Action.Target.Key()
	switch action.Do {
	case schedule.Create:
		c.facts.Insert(Fact{Type: objectCreated, Group: key.Group, Kind: key.Kind})
		if c.bodyByKey[key] = action.Body; c.isSampleAction(action) {
			created := &subject{key: key, createStep: applied.Step, deleteStep: math.MaxInt}
			if len(c.samples) > 0 {
				created.name = key.Name
			}
			c.subjects, c.subjectByKey[key] = append(c.subjects, created), created
		}
	case schedule.Edit:
		if before, isUserObject := c.bodyByKey[key]; isUserObject {
			c.bodyByKey[key] = jsonvalue.Merge(before, action.Body)
			for name := range action.Body {
				c.addEditedFields(key.Kind, name, before[name], c.bodyByKey[key][name])
			}
		}
		if len(c.samples) > 0 {
			delete(c.subjectByKey, key)
		}
	case schedule.Drift:
		fact := Fact{Type: childDeleted, Kind: action.Child.Kind}
		if action.Body != nil || action.Child.Field != "" {
			fact.Type = childEdited
		}
		c.facts.Insert(fact)
	}
}

// isSampleAction reports whether action creates an unedited sample, or belongs to a custom workload.
func (c *collector) isSampleAction(action schedule.Action) bool {
	return len(c.samples) == 0 || action.Do == schedule.Create && slices.ContainsFunc(c.samples, func(sample api.Object) bool {
		hasEqualMetadata := func(name string) bool {
			return jsonvalue.Equal(jsonvalue.Lookup(sample.Object, "metadata", name), jsonvalue.Lookup(action.Body, "metadata", name))
		}
		return api.KeyOf(sample) == action.Target.Key() && hasEqualMetadata("labels") && hasEqualMetadata("annotations") &&
			jsonvalue.EqualExcept(sample.Object, action.Body, "apiVersion", "kind", "metadata", "status")
	})
}

// addEditedFields adds the deepest paths at which before and after differ. A list whose length changes is one field.
func (c *collector) addEditedFields(kind, path string, before, after any) {
	beforeObject, _ := before.(map[string]any)
	afterObject, _ := after.(map[string]any)
	beforeList, _ := before.([]any)
	afterList, _ := after.([]any)
	switch {
	case jsonvalue.Equal(before, after):
	case len(beforeObject)+len(afterObject) > 0:
		for name := range sets.KeySet(beforeObject).Union(sets.KeySet(afterObject)) {
			c.addEditedFields(kind, path+"."+name, beforeObject[name], afterObject[name])
		}
	case len(beforeList) > 0 && len(beforeList) == len(afterList):
		for i := range beforeList {
			c.addEditedFields(kind, path, beforeList[i], afterList[i])
		}
	default:
		c.facts.Insert(Fact{Type: fieldEdited, Kind: kind, Name: path})
	}
}

func (c *collector) addRequest(step *history.Step) {
	call := step.Call
	if step.Actor.Role != history.Operator || call == nil || call.Resource+call.Operation == "" {
		return
	}
	if call.IsUnhandled {
		c.facts.Insert(Fact{Type: handlerMissing, Value: call.Message})
	}
	for _, verb := range call.ListRBACVerbs() {
		c.facts.Insert(Fact{Type: verbUsed, Operator: step.Actor.Name, Verb: verb, Group: call.Key.Group, Resource: call.Resource, Subresource: call.Subresource})
	}
	isReadOrCommit := call.Verb == "get" || call.Verb == "list" || len(step.Changes) > 0 || call.OK() && call.MayChangeHandlerState()
	if isReadOrCommit && step.Phase == history.Chaos && (call.Reconcile != nil || !history.IsEventOrLease(call.Key)) {
		c.facts.Insert(Fact{Type: siteReached, Verb: call.Verb, Kind: call.Key.Kind, Subresource: call.Subresource})
	}
}

func (c *collector) addChange(step *history.Step, stepIndex int, change api.Change) {
	key, isByOperator := change.Key, step.Actor.Role == history.Operator
	if live := c.subjectByKey[key]; live != nil && (change.After == nil || jsonvalue.Lookup(change.After.Object, "metadata", "deletionTimestamp") != nil) {
		live.deleteStep = stepIndex
		delete(c.subjectByKey, key)
	}
	switch {
	case change.After == nil:
		c.childKeys.Delete(key)
		return
	case change.Before == nil && isByOperator:
		c.childKeys.Insert(key)
		c.facts.Insert(Fact{Type: childCreated, Kind: key.Kind})
	case change.Before == nil && c.subjectByKey[key] != nil:
		c.subjectByKey[key].uid = change.After.GetUID()
	}
	if isByOperator && step.Call != nil && step.Call.Reconcile == nil {
		c.addUnobservedWrite(change)
	}
	c.addConditions(change, isByOperator)
}

func listConditions(object api.Object) []any {
	if object == nil {
		return nil
	}
	return jsonvalue.Get[[]any](object.Object, "status", "conditions")
}

// addConditions adds the conditions that change added or modified.
func (c *collector) addConditions(change api.Change, isByOperator bool) {
	before := listConditions(change.Before)
	for _, condition := range listConditions(change.After) {
		conditionType, status := jsonvalue.Get[string](condition, "type"), jsonvalue.Get[string](condition, "status")
		isReadiness := conditionType == "Ready" || conditionType == "Available"
		if conditionType == "" || !isByOperator && !isReadiness || slices.ContainsFunc(before, func(other any) bool { return jsonvalue.Equal(other, condition) }) {
			continue
		}
		if isByOperator {
			c.facts.Insert(Fact{Type: conditionSet, Kind: change.Key.Kind, Name: conditionType, Value: status})
		}
		if live := c.subjectByKey[change.Key]; isReadiness && (live != nil || c.childKeys.Has(change.Key)) {
			fact := Fact{Type: readinessSeen, Kind: change.Key.Kind, Value: conditionType + "=" + status}
			if live != nil {
				fact.Name = live.name
			}
			c.facts.Insert(fact)
		}
	}
}
