package oracle

import (
	"slices"

	"github.com/levelcheck/levelcheck/harness/internal/verdict"
	"github.com/levelcheck/levelcheck/properties"
)

// evaluator applies the properties to evidence and classifies their findings. It is pure.
type evaluator struct {
	rules *Rules
	// knownIDs lists the IDs, or prefixes of IDs, of the findings that are accepted or already reported.
	knownIDs []string
}

// evaluation is the classified findings of all properties, in the order of Rules.Properties.
type evaluation struct {
	violations, advisories []candidateFinding
	// declared holds the findings that knownIDs or Rules.Ignore cover.
	declared []candidateFinding
	waivers  []string
	// findingsByProperty is parallel to Rules.Properties.
	findingsByProperty [][]properties.Finding
}

// candidateFinding is a finding that further evidence may still refute.
type candidateFinding struct {
	properties.Finding
	property *properties.Property
	id       string
	// position is its index among all findings of the evaluation.
	position int
	// knownPattern is the entry of knownIDs that covers it, or "".
	knownPattern string
}

// evaluate checks the properties for which isSelected is true, and keeps the others' findings from previous.
func (e evaluator) evaluate(evidence *properties.Evidence, previous evaluation, isSelected func(*properties.Property) bool) evaluation {
	result := evaluation{findingsByProperty: make([][]properties.Finding, len(e.rules.Properties))}
	copy(result.findingsByProperty, previous.findingsByProperty)
	position := 0
	for i := range e.rules.Properties {
		p := &e.rules.Properties[i]
		if isSelected(p) {
			result.findingsByProperty[i] = p.Check(evidence)
		}
		for _, finding := range result.findingsByProperty[i] {
			candidate := candidateFinding{Finding: finding, property: p, id: verdict.FormatID(p.Name, finding.About), position: position}
			position++
			switch known := slices.IndexFunc(e.knownIDs, func(pattern string) bool { return finding.IsCoveredBy(p.Name, pattern) }); {
			case finding.Waiver != "":
				result.waivers = append(result.waivers, finding.Waiver)
			case evidence.IsIgnored(p.Name, &finding):
				result.declared = append(result.declared, candidate)
			case finding.Advisory && !slices.Contains(e.rules.Strict, p.Name):
				result.advisories = append(result.advisories, candidate)
			case known >= 0:
				candidate.knownPattern = e.knownIDs[known]
				result.declared = append(result.declared, candidate)
			default:
				result.violations = append(result.violations, candidate)
			}
		}
	}
	result.violations = removeConsequences(result.violations, result.declared)
	return result
}

// removeConsequences returns the effects that none of causes explains.
func removeConsequences(effects, causes []candidateFinding) []candidateFinding {
	return slices.DeleteFunc(slices.Clone(effects), func(effect candidateFinding) bool {
		for i := range causes {
			if cause := &causes[i]; properties.Explains(&cause.Finding, &effect.Finding, cause.position < effect.position) {
				return true
			}
		}
		return false
	})
}

// selectRootCauses removes the violations that another one explains, and moves the one with targetID first.
func (e evaluation) selectRootCauses(targetID string) evaluation {
	// If the violations all explain each other, none is removed.
	if causes := removeConsequences(e.violations, e.violations); len(causes) > 0 {
		e.violations = causes
	}
	if i := slices.IndexFunc(e.violations, func(violation candidateFinding) bool { return violation.id == targetID }); i > 0 {
		e.violations = slices.Concat(e.violations[i:i+1], e.violations[:i], e.violations[i+1:])
	}
	return e
}

func (e evaluation) listKnown() (known []verdict.KnownFinding) {
	for _, candidate := range e.declared {
		if candidate.knownPattern != "" {
			known = append(known, verdict.KnownFinding{Pattern: candidate.knownPattern, ID: candidate.id})
		}
	}
	return known
}
