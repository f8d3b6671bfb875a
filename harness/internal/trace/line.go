// Package trace formats the steps of a history as lines of text, and selects those that explain a finding.
package trace

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/models/api"
)

// Line describes one step of a history. Its strings contain user data, and are not escaped.
type Line struct {
	// Step is the index of the step in the history.
	Step  int
	Time  time.Duration
	Phase history.Phase
	Role  history.Role
	// Actor is the role, or the name of an operator or a built-in controller.
	Actor string
	// Controller is the name of the operator's controller that sent the request, if known.
	Controller string
	// Text is, for example, "update status of Widget a".
	Text string
	// Object is the object that the step changed or requested.
	Object api.Key
	// Differences lists the changed fields.
	Differences []Difference
	// ErrorStatus is, for example, "409 Conflict", and ErrorMessage is the API server's message.
	ErrorStatus, ErrorMessage string
	// Source is the "file:line" that sent the request.
	Source string
	// UndeliveredSteps lists the steps whose watch events had not reached the sender's cache.
	UndeliveredSteps []int
	// ConcurrentWriteSteps lists the steps that changed Object after the sender's reconcile read it at
	// ReadResourceVersion.
	ConcurrentWriteSteps []int
	ReadResourceVersion  string
	// FaultEndStep is the index of the first step after the fault that this step injects, or 0.
	FaultEndStep int
	// IsNoOp is true for reads, for writes that changed nothing, and for Events and Leases.
	IsNoOp bool
}

const responseLostStatus = "applied, but the response was lost"

// isRejected reports whether the step is a request that the API server did not apply.
func (l Line) isRejected() bool { return l.ErrorStatus != "" && l.ErrorStatus != responseLostStatus }

// isControllerStep reports whether an operator or a built-in controller executed the step.
func (l Line) isControllerStep() bool { return l.Role == history.Operator || l.Role == history.BuiltIn }

// ListUnobservedSteps returns the steps whose changes the request's sender had not observed.
func (l Line) ListUnobservedSteps() []int {
	return slices.Concat(l.UndeliveredSteps, l.ConcurrentWriteSteps)
}

// Difference is a field that a step changed.
type Difference struct {
	Path string
	// Old and New are formatted by history.FormatValue. They are empty if the field is absent.
	Old, New string
	// IsMinor is true for a field that rarely explains a step, such as a condition's message.
	IsMinor bool
}

// Present is the formatted value of a list item whose key is its own value, such as a finalizer.
var Present = history.FormatValue(history.Present)

// maxLineCount is the number of steps above which FormatHistory omits some.
const maxLineCount = 2000

// FormatHistory returns the lines of h. If h has more than maxLineCount steps, it keeps only those controller
// steps that are near the start, the end or failingStep, or that change one of objects.
func FormatHistory(h *history.History, failingStep int, objects ...api.Key) (lines []Line) {
	for i, step := range h.Steps {
		isNear := func(index int) bool { return max(i-index, index-i) < maxLineCount/4 }
		isController := step.Actor.Role == history.Operator || step.Actor.Role == history.BuiltIn
		if len(h.Steps) <= maxLineCount || !isController || isNear(0) || isNear(failingStep) || isNear(len(h.Steps)) ||
			len(step.Changes) > 0 && slices.Contains(objects, step.Changes[0].Key) {
			lines = append(lines, FormatStep(h, i))
		}
	}
	return lines
}

// FormatStep returns the line of h.Steps[index].
func FormatStep(h *history.History, index int) Line {
	step := &h.Steps[index]
	line := Line{Step: index, Time: step.Time, Phase: step.Phase, Role: step.Actor.Role, Actor: formatActor(step.Actor), Text: step.Note, FaultEndStep: step.FaultEndStep}
	call := step.Call
	if len(step.Changes) > 0 {
		change := step.Changes[0]
		line.Object, line.Text = change.Key, getChangeVerb(change)+" "+formatKey(change.Key)
		line.Differences = listDifferences(change, step.Actor.Role)
	}
	if call != nil {
		line.Object, line.Text, line.Source, line.UndeliveredSteps = call.Key, formatCall(call, step), call.Source, call.UndeliveredSteps
		if call.Reconcile != nil {
			line.Controller = call.Reconcile.Controller
			line.ConcurrentWriteSteps, line.ReadResourceVersion = findConcurrentWrites(h, index)
		}
		switch {
		case call.Code == 0:
			if line.ErrorStatus = "unreachable"; call.Operation != "" {
				line.ErrorMessage = call.Message
			}
		case !call.OK():
			line.ErrorStatus = strings.TrimSpace(strconv.Itoa(call.Code) + " " + string(call.Reason))
			line.ErrorMessage = call.Message
		case call.OutcomeUnknown:
			line.ErrorStatus = responseLostStatus
		}
		// A client falls back to a plain list if the server rejects a streaming list.
		isRoutineRead := !call.IsWrite() && (call.OK() || call.Reason == metav1.StatusReasonNotFound || call.Verb == "watch" && call.Reason == metav1.StatusReasonBadRequest)
		line.IsNoOp = call.Operation == "" && (isRoutineRead || line.ErrorStatus == "" && len(step.Changes) == 0)
	}
	line.IsNoOp = line.IsNoOp || history.IsEventOrLease(line.Object) && (call == nil || call.Reconcile == nil || line.Object.Kind == "Event") ||
		step.Actor.Role == history.Harness && step.Note == "" ||
		len(line.Differences) == 1 && line.Differences[0].New == "" && line.Differences[0].Path == "metadata.annotations."+history.ThirdPartyAnnotation
	return line
}

// findConcurrentWrites returns the steps outside the reconcile of h.Steps[index] that changed the written
// object after that reconcile last read it, at resourceVersion.
func findConcurrentWrites(h *history.History, index int) (steps []int, resourceVersion string) {
	call := h.Steps[index].Call
	if !call.IsWrite() || call.Stored == nil {
		return nil, ""
	}
	for _, read := range call.Reconcile.Reads[:min(call.ReadCount, len(call.Reconcile.Reads))] {
		if read.UID == call.Stored.GetUID() {
			resourceVersion = read.ResourceVersion
		}
	}
	for i := index - 1; i >= 0 && resourceVersion != ""; i-- {
		step := &h.Steps[i]
		for _, change := range step.Changes {
			switch {
			case change.Key != call.Key:
			case change.Latest().GetResourceVersion() == resourceVersion:
				return steps, resourceVersion
			case step.Call == nil || step.Call.Reconcile != call.Reconcile:
				steps = append(steps, i)
			}
		}
	}
	return nil, ""
}

func formatActor(actor history.Actor) string {
	switch {
	case actor.Role != history.Operator && actor.Role != history.BuiltIn:
		return string(actor.Role)
	case actor.Replica > 0:
		return fmt.Sprintf("%s-%d", cmp.Or(actor.Name, string(actor.Role)), actor.Replica)
	}
	return cmp.Or(actor.Name, string(actor.Role))
}

func formatKey(key api.Key) string {
	if key.Namespace == metav1.NamespaceDefault {
		key.Namespace = ""
	}
	return strings.TrimSuffix(strings.TrimSpace(key.String()), "/")
}

func getChangeVerb(change api.Change) string {
	switch {
	case change.Before == nil:
		return "create"
	case change.After == nil:
		return "remove"
	}
	return "update"
}

func formatCall(call *history.Call, step *history.Step) string {
	switch {
	case call.Operation != "" && call.OK() && call.Message != "":
		return call.Operation + ": " + call.Message
	case call.Operation != "":
		return call.Operation
	}
	verb := call.Verb
	if verb == "patch" && step.Actor.Role != history.Operator {
		verb = "edit"
	}
	if call.Subresource != "" {
		verb += " " + call.Subresource + " of"
	}
	key := call.Key
	// A failed create has the name only in its body.
	var body metav1.PartialObjectMetadata
	if key.Name == "" && call.Verb == "create" && json.Unmarshal(call.Body, &body) == nil {
		key.Name = body.Name
	}
	text := verb + " " + formatKey(key)
	var options metav1.DeleteOptions
	if call.Verb == "delete" && json.Unmarshal(call.Body, &options) == nil && options.PropagationPolicy != nil && *options.PropagationPolicy != metav1.DeletePropagationBackground {
		text += " (" + strings.ToLower(string(*options.PropagationPolicy)) + ")"
	}
	if len(step.Changes) == 1 && step.Changes[0].After == nil && call.Verb != "delete" {
		text += ", which removes it"
	}
	return text
}

// minorPathSuffixes match the fields that follow from other fields, or from the step's verb.
var minorPathSuffixes = []string{"].type", "].name", "].reason", "].message", ".observedGeneration", "metadata.deletionTimestamp"}

// podSummaryPaths lists, best first, the fields that summarize the many that the kubelet changes in one write.
var podSummaryPaths = []string{"status.reason", "status.phase", "status.conditions[Ready].status"}

// keepPodSummary marks all differences as minor but the first of podSummaryPaths, if they have one.
func keepPodSummary(differences []Difference) {
	for _, path := range podSummaryPaths {
		if slices.ContainsFunc(differences, func(difference Difference) bool { return difference.Path == path }) {
			for i := range differences {
				differences[i].IsMinor = differences[i].Path != path
			}
			return
		}
	}
}

// listDifferences returns the changed fields, with a Secret's values masked.
func listDifferences(change api.Change, role history.Role) (differences []Difference) {
	if change.After == nil {
		return nil
	}
	for _, difference := range history.FlattenObject(change.Before).Diff(history.FlattenObject(change.After)) {
		difference = maskSecretData(change.Key, difference)
		isMinor := change.Before == nil && role != history.User ||
			difference.Old == nil && history.MaskTimestamps(difference.New) != difference.New || difference.New == nil && history.MaskTimestamps(difference.Old) != difference.Old ||
			slices.ContainsFunc(minorPathSuffixes, func(suffix string) bool { return strings.HasSuffix(difference.Path, suffix) })
		// The fields of an owner reference change together, so the UID represents them all.
		if strings.HasPrefix(difference.Path, "metadata.ownerReferences[") && !strings.HasSuffix(difference.Path, "].uid") {
			isMinor = true
		}
		differences = append(differences, Difference{Path: difference.Path, Old: formatOptionalValue(difference.Old), New: formatOptionalValue(difference.New), IsMinor: isMinor})
	}
	if change.Key.Kind == "Pod" && role == history.BuiltIn && change.Before != nil {
		keepPodSummary(differences)
	}
	return differences
}

func formatOptionalValue(value any) string {
	if value == nil {
		return ""
	}
	return history.FormatValue(value)
}

// maskSecretData replaces the values in difference with placeholders if key is a Secret and the field is in its data.
func maskSecretData(key api.Key, difference history.Difference) history.Difference {
	if key.Kind != "Secret" || !strings.HasPrefix(difference.Path, "data.") {
		return difference
	}
	if difference.Old != nil {
		difference.Old = "<secret>"
	}
	if difference.New != nil {
		difference.New = "<new secret>"
	}
	return difference
}

// ShortenSource removes the directories from a "file:line".
func ShortenSource(source string) string { return source[strings.LastIndex(source, "/")+1:] }
