package properties

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/models/api"
)

// Idempotence holds if, at quiescence, neither a repeated reconcile nor a restart commits a change that
// time alone does not cause. A change that was due earlier indicates a missed event.
var Idempotence = newProperty(Property{
	Name: "idempotence",
	Fix:  "If this write was due earlier, an event was missed: check the watches, predicates and requeues. Otherwise, write only when the stored state differs.",
}, func(e *Evidence) (findings []Finding) {
	run := e.getRun()
	if run.IsTerminated() {
		return nil
	}
	effects := listProbeEffects(run)
	for _, effect := range effects {
		cause := "a repeated reconcile"
		if run.Steps[effect.step].Phase == history.Restart {
			cause = "a restart"
		}
		finding := newFinding(probeChange, effect.object, effect.Path, "at quiescence, %s %s", cause, effect.describe())
		finding.Step, finding.expected, finding.actual, finding.call = effect.step, effect.Old, effect.New, run.Steps[effect.step].Call
		if isRepeated(run, effects, effect) {
			finding.class = repeatedProbeChange
		} else if drifted := findDriftedChild(run, effect.object); drifted != nil {
			// Whichever fields drift changed, the cause is that the child's events trigger no reconcile.
			finding.About = formatDriftAbout(drifted)
			finding.Message += "; that repairs drift, which the operator's own watches and timers did not"
		} else if dependency := findIgnoredDependency(run, run.Steps[effect.step].Call.Reconcile); dependency != nil {
			finding.About, finding.Objects = formatDependencyAbout(dependency), append(finding.Objects, dependency.key)
			finding.Message += fmt.Sprintf("; the last change of %s triggered no reconcile", dependency.key)
		}
		findings = append(findings, finding)
	}
	return findings
})

// probeEffect is a create, a delete, one changed field or, if Old and New are nil, a reordered list.
type probeEffect struct {
	history.Difference
	change api.Change
	object *objectRecord
	step   int
}

func (p *probeEffect) describe() string {
	switch {
	case p.change.Before == nil:
		return "created " + p.object.key.String()
	case p.Path == "":
		return "deleted " + p.object.key.String()
	case p.Old == nil && p.New == nil:
		return fmt.Sprintf("changed the order of %s of %s", p.Path, p.object.key)
	}
	return fmt.Sprintf("changed %s: %s", p.object.key, p.Difference)
}

// listProbeEffects returns the operators' changes after the phase Chaos, with the most informative field
// of each write first.
func listProbeEffects(run *historyIndex) (effects []probeEffect) {
	firstStep := slices.IndexFunc(run.Steps, func(step history.Step) bool { return step.Phase != history.Chaos })
	if firstStep < 0 {
		return nil
	}
	for i, change := range run.iterateChanges(firstStep) {
		if run.Steps[i].Actor.Role != history.Operator {
			continue
		}
		differences := []history.Difference{{}}
		if change.Before != nil && change.After != nil && isTerminating(change.Before) == isTerminating(change.After) {
			differences = diffChange(change)
			slices.SortStableFunc(differences, compareRelevance)
			for _, path := range listReorderedLists("", change.Before.Object, change.After.Object) {
				differences = append(differences, history.Difference{Path: path})
			}
		}
		for _, difference := range differences {
			effects = append(effects, probeEffect{difference, change, run.getRecord(change), i})
		}
	}
	return effects
}

// compareRelevance sorts timestamps and the details of conditions after other fields.
func compareRelevance(a, b history.Difference) int {
	rank := func(d history.Difference) int {
		switch {
		case history.MaskTimestamps(d.New) != d.New || history.MaskTimestamps(d.Old) != d.Old:
			return 2
		case isConditionPath(d.Path) && !strings.HasSuffix(d.Path, "].status"):
			return 1
		}
		return 0
	}
	return rank(a) - rank(b)
}

// isRepeated reports whether effect occurs in the first run of a repeated probe, and again in the second.
func isRepeated(run *historyIndex, effects []probeEffect, effect probeEffect) bool {
	return slices.ContainsFunc(run.RepeatedProbes, func(probe history.RepeatedProbe) bool {
		return probe.FirstStep <= effect.step && effect.step < probe.SecondStep && slices.ContainsFunc(effects, func(other probeEffect) bool {
			return probe.SecondStep <= other.step && other.step < probe.EndStep && other.isLike(effect.object, effect.Path)
		})
	})
}

func (p *probeEffect) isLike(object *objectRecord, path string) bool {
	return trimPath(p.Path) == trimPath(path) && newPeriodicField(p.object, "") == newPeriodicField(object, "") && p.object.getRelativeName() == object.getRelativeName()
}

// isChangedWhileIdle reports whether the idle run makes the change in d too. A change that a second probe
// repeated must occur there within the time that both probes took.
func isChangedWhileIdle(e *Evidence, d *discrepancy) bool {
	if e.Idle == nil {
		return false
	}
	idle, start, end := e.idleIndex.build(e.Idle), time.Duration(0), time.Duration(never)
	for _, probe := range e.Run.RepeatedProbes {
		if d.class == repeatedProbeChange && slices.ContainsFunc(e.Run.Steps[probe.FirstStep:probe.SecondStep], func(step history.Step) bool { return step.Call == d.call }) {
			start, end = e.Run.Steps[probe.FirstStep].Time, e.Run.Steps[probe.EndStep-1].Time
		}
	}
	if start == end {
		return false // The clock did not advance.
	}
	// A value that is computed from the time, such as an age, may change at both restarts.
	if d.class == repeatedProbeChange && hasPathPrefix(d.path, "status") {
		start, end = 0, never
	}
	return slices.ContainsFunc(listProbeEffects(idle), func(effect probeEffect) bool {
		return start <= idle.Steps[effect.step].Time && idle.Steps[effect.step].Time <= end && effect.isLike(d.object, d.path)
	})
}

// isErrorReport reports whether a probe's failing reconcile only replaced the text of an error in a status. That text
// may differ at each retry, as one with a generated name does.
func isErrorReport(d *discrepancy) bool {
	if d.class&(probeChange|repeatedProbeChange) == 0 || d.call.Reconcile == nil || d.call.Reconcile.Err == "" {
		return false
	}
	text, _ := d.actual.(string)
	return hasPathPrefix(d.path, "status") && d.expected != nil && (strings.HasSuffix(d.path, ".message") || strings.Contains(text, d.call.Reconcile.Err))
}

// isStatusTimestamp reports whether d changes only a timestamp in a status, such as a time of last contact.
func isStatusTimestamp(_ *Evidence, d *discrepancy) bool {
	return hasPathPrefix(d.path, "status") && d.actual != nil && history.MaskTimestamps(d.expected) == history.MaskTimestamps(d.actual)
}

// listReorderedLists returns the paths of the lists that have the same items in another order.
func listReorderedLists(path string, before, after any) (paths []string) {
	switch before := before.(type) {
	case map[string]any:
		after, _ := after.(map[string]any)
		for _, name := range slices.Sorted(maps.Keys(before)) {
			if name != "managedFields" {
				paths = append(paths, listReorderedLists(strings.TrimPrefix(path+"."+name, "."), before[name], after[name])...)
			}
		}
	case []any:
		after, _ := after.([]any)
		if len(after) != len(before) || reflect.DeepEqual(before, after) {
			return nil
		}
		isRemoved := func(item any) bool {
			return !slices.ContainsFunc(after, func(other any) bool { return reflect.DeepEqual(item, other) })
		}
		if !slices.ContainsFunc(before, isRemoved) {
			return []string{path}
		}
		for i := range before {
			paths = append(paths, listReorderedLists(path+"[]", before[i], after[i])...)
		}
	}
	return paths
}
