package oracle

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/harness/internal/sim"
	"github.com/levelcheck/levelcheck/harness/internal/trace"
	"github.com/levelcheck/levelcheck/harness/internal/verdict"
	"github.com/levelcheck/levelcheck/harness/workload"
	"github.com/levelcheck/levelcheck/internal/jsonvalue"
	"github.com/levelcheck/levelcheck/properties"
)

// buildVerdict converts the evaluation of outcome into the response to request.
func buildVerdict(request verdict.Request, outcome sim.Outcome, evaluated evaluation) (result verdict.Verdict, err error) {
	result = verdict.Verdict{FiredFaults: outcome.Fired, Sites: outcome.Sites}
	addExemptions(&result, evaluated.listKnown(), evaluated.waivers)
	result.Violations, result.Advisories = convertFindings(outcome.History, evaluated.violations), convertFindings(outcome.History, evaluated.advisories)
	mergeIgnoreHints(result.Violations)
	markInconclusive(result.Violations, outcome.Quiescence.UnawaitedRequeue)
	for i := range outcome.Steps {
		step := &outcome.Steps[i]
		switch role := step.Actor.Role; {
		case role == history.Operator && len(step.Changes) > 0:
			result.OperatorWrote = result.OperatorWrote || !step.IsBookkeeping(step.Changes[0].Key)
		case role == history.Operator && step.Call != nil && step.Call.Reason == metav1.StatusReasonInvalid:
			result.InvalidWriteCount++
		case role == history.User && !step.Call.OK():
			if result.RejectedActions == nil {
				result.RejectedActions = map[int]string{}
			}
			result.RejectedActions[step.Action] = step.Call.Message
		}
	}
	if request.TakeInventory {
		result.Inventory = workload.TakeInventory(outcome.History)
	}
	for key, object := range outcome.End {
		if request.ListCRDs && key.Kind == "CustomResourceDefinition" {
			result.CRDs = fmt.Appendf(result.CRDs, "---\n%s\n", jsonvalue.Marshal(object.Object))
		}
	}
	if !request.Detailed {
		return result, nil
	}
	for _, action := range request.Schedule.Actions {
		if !slices.ContainsFunc(outcome.AppliedActions, func(applied history.AppliedAction) bool { return applied.Action.ID == action.ID }) {
			result.SkippedActionIDs = append(result.SkippedActionIDs, action.ID)
		}
	}
	if len(evaluated.violations) > 0 {
		result.Trace, err = buildTrace(outcome, evaluated.violations[0])
	}
	return result, err
}

// endStateProperties are violated by a state that a later reconcile can repair.
var endStateProperties = []string{
	properties.Convergence.Name, properties.Idempotence.Name, properties.SameEndState.Name,
	properties.HistoryIndependence.Name, properties.NoLeak.Name, properties.ObservedGeneration.Name,
}

// markInconclusive replaces the violations that a reconcile after unawaitedRequeue might have repaired.
func markInconclusive(violations []verdict.Finding, unawaitedRequeue time.Duration) {
	for i, v := range violations {
		if unawaitedRequeue > 0 && slices.Contains(endStateProperties, v.Property) {
			violations[i] = verdict.Finding{
				Property: verdict.Inconclusive, ID: verdict.FormatID(verdict.Inconclusive, "timer"), Source: v.Source,
				Message: fmt.Sprintf("a run in real time cannot wait for the operator's RequeueAfter of %s, which may repair this: %s: %s", unawaitedRequeue, v.Property, v.Message),
				Fix:     "Give the operator a period of at most a minute in this test, or use the simulated backend.",
			}
		}
	}
}

// addExemptions adds known findings and waiver names to result, each once.
func addExemptions(result *verdict.Verdict, known []verdict.KnownFinding, waivers []string) {
	for _, finding := range known {
		if !slices.Contains(result.Known, finding) {
			result.Known = append(result.Known, finding)
		}
	}
	result.Waivers = slices.Compact(slices.Sorted(slices.Values(append(result.Waivers, waivers...))))
}

// mergeIgnoreHints makes the first violation's hint declare all of the violations that can be declared.
func mergeIgnoreHints(violations []verdict.Finding) {
	var ids []string
	for _, violation := range violations {
		if violation.Hint == properties.FormatIgnoreHint(violation.ID) {
			ids = append(ids, violation.ID)
		}
	}
	if len(ids) > 0 && ids[0] == violations[0].ID {
		violations[0].Hint = properties.FormatIgnoreHint(ids...)
	}
}

// convertFindings returns the first candidate with each ID.
func convertFindings(run *history.History, candidates []candidateFinding) (findings []verdict.Finding) {
	for _, c := range candidates {
		if !slices.ContainsFunc(findings, func(f verdict.Finding) bool { return f.ID == c.id }) {
			source := cmp.Or(c.Source, findSourceLocation(run, c.Finding))
			findings = append(findings, verdict.Finding{Property: c.property.Name, ID: c.id, Message: c.Message, Source: source, Fix: c.property.Fix, Hint: c.Hint})
		}
	}
	return findings
}

// findSourceLocation returns the source of the finding's step, or else of the operator's last write to the
// finding's objects, or else of its last write. Only a detailed run has sources.
func findSourceLocation(run *history.History, finding properties.Finding) (source string) {
	foundRelated := false
	for i := range run.Steps {
		step := &run.Steps[i]
		if call := step.Call; call.IsWrite() && call.Source != "" && (finding.Step == 0 && step.Phase == history.Chaos || i <= finding.Step) {
			if isRelated := i == finding.Step || slices.Contains(finding.Objects, call.Key); isRelated || !foundRelated {
				source, foundRelated = call.Source, isRelated
			}
		}
	}
	return source
}

func buildTrace(outcome sim.Outcome, violation candidateFinding) (*trace.Trace, error) {
	result := trace.New(trace.FormatHistory(outcome.History, violation.Step, violation.Objects...), trace.Focus{Step: violation.Step, Objects: violation.Objects})
	result.Logs = outcome.Logs
	if violation.RenderHTML == nil {
		return result, nil
	}
	var page strings.Builder
	err := violation.RenderHTML(&page)
	result.PropertyHTML = page.String()
	return result, err
}
