package properties

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/internal/jsonvalue"
	"github.com/levelcheck/levelcheck/models/api"
)

// hasUnsatisfiableSpec reports whether a fresh install of the current spec is also rejected, failing or unfinished.
func hasUnsatisfiableSpec(e *Evidence, d *discrepancy) bool {
	if d.class == endlessErrors {
		return hasUnsatisfiableErrors(e, d)
	}
	key, install := d.object.getRoot().key, e.runFinalInstall()
	switch {
	case install == nil:
		return e.Install != nil
	case install.hasFailures() || install.End[key] == nil:
		return true
	case d.class == laggingGeneration:
		object := install.End[d.object.key]
		return object != nil && getObservedGeneration(object) < object.GetGeneration()
	case d.class == unrepairedDrift:
		return false
	}
	// The install is unfinished if it lacks a condition that the previous spec reached.
	return hasWarningEvent(install, key, "0") && !hasWarningEvent(d.edit.before[0], key, "0") ||
		slices.ContainsFunc(listTrueConditions(d.edit.before[0].End[key]), func(conditionType string) bool {
			return !slices.Contains(listTrueConditions(install.End[key]), conditionType)
		})
}

// reportsRefusal reports whether the operator tells the user that it does not apply the current spec: the
// spec pauses it, a Warning Event followed the last edit, or the conditions differ from a fresh install's.
func reportsRefusal(e *Evidence, d *discrepancy) bool {
	run := e.getRun()
	root := run.findRecordAt(d.object.getRoot().key, never)
	if root == nil || run.End[root.key] == nil || len(root.userVersions) == 0 || d.class == endlessErrors && (!isCausedBySpec(e, d) || !wasEdited(e.Run, root)) {
		return false
	}
	object := run.End[root.key]
	if isPaused(object) {
		return true
	}
	if d.class == unrepairedDrift {
		return false // A condition that reports a missing child does not justify leaving it missing.
	}
	if hasWarningEvent(run, root.key, root.userVersions[len(root.userVersions)-1].GetResourceVersion()) {
		return true
	}
	if last := run.findLastReconcile(root.key); d.class != endlessErrors && last != nil && last.Err != "" {
		return true // findEndlessErrors evaluates the error.
	}
	for path, value := range history.FlattenObject(object) {
		if text, ok := value.(string); ok && d.call != nil && hasPathPrefix(path, "status") && strings.Contains(text, d.call.Message) {
			return true
		}
	}
	install := e.runFinalInstall()
	return install != nil && !install.hasFailures() && !isConditionPath(d.path) && !slices.Equal(listTrueConditions(object), listTrueConditions(install.End[root.key])) &&
		(d.edit == nil || !slices.Equal(listTrueConditions(object), listTrueConditions(d.edit.before[0].End[root.key])))
}

var pausePathPattern = regexp.MustCompile(`(?i)^(spec\.|metadata\.annotations\.).*(pause|suspend)[a-z]*$`)

// isPaused reports whether object sets a pause or suspend switch, as Kubernetes' own APIs name them.
func isPaused(object api.Object) bool {
	for path, value := range history.FlattenObject(object) {
		if (value == true || value == "true") && pausePathPattern.MatchString(path) {
			return true
		}
	}
	return false
}

// listTrueConditions returns the sorted types of object's conditions whose status is True. object may be nil.
func listTrueConditions(object api.Object) (conditionTypes []string) {
	if object == nil {
		return nil
	}
	for _, condition := range jsonvalue.Get[[]any](object.Object, "status", "conditions") {
		if jsonvalue.Get[string](condition, "status") == string(metav1.ConditionTrue) {
			conditionTypes = append(conditionTypes, jsonvalue.Get[string](condition, "type"))
		}
	}
	slices.Sort(conditionTypes)
	return conditionTypes
}

// hasWarningEvent reports whether the end state has a Warning Event about the object at key that was
// written after resourceVersion.
func hasWarningEvent(run *historyIndex, key api.Key, resourceVersion string) bool {
	parseVersion := func(text string) uint64 {
		version, _ := strconv.ParseUint(text, 10, 64) // Both backends use integers.
		return version
	}
	for eventKey, event := range run.End {
		if eventKey.Kind != "Event" || run.End[key] == nil || jsonvalue.Get[string](event.Object, "type") != corev1.EventTypeWarning {
			continue
		}
		uid := cmp.Or(jsonvalue.Get[string](event.Object, "involvedObject", "uid"), jsonvalue.Get[string](event.Object, "regarding", "uid"))
		if types.UID(uid) == run.End[key].GetUID() && parseVersion(event.GetResourceVersion()) > parseVersion(resourceVersion) {
			return true
		}
	}
	return false
}
