package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
)

// counts is one row of the report.
type counts struct {
	siteCount, reachedCount, runCount int
	statuses                          map[status]int
	// properties counts the killed mutants, and verdicts the others.
	properties map[string]int
	verdicts   map[verdict]int
}

func countMutants(s *state, verdicts map[string]verdict, isIncluded func(mutant) bool) counts {
	c := counts{statuses: map[status]int{}, properties: map[string]int{}, verdicts: map[verdict]int{}}
	for _, m := range s.Mutants {
		if !isIncluded(m) {
			continue
		}
		if c.siteCount++; s.Gates[m.ID] != "" {
			c.reachedCount++
		}
		r, hasRun := s.Results[m.ID]
		if !hasRun || !slices.Contains(s.Sample, m.ID) {
			continue
		}
		c.runCount++
		if c.statuses[r.Status]++; r.Status == statusKilled {
			c.properties[r.Property]++
		} else {
			c.verdicts[cmp.Or(verdicts[m.ID], verdictUnjudged)]++
		}
	}
	return c
}

// formatShare returns the share killed of the reached, non-equivalent mutants.
func (c counts) formatShare() string {
	killedCount, total := c.statuses[statusKilled], c.runCount-c.verdicts[verdictEquivalent]-c.verdicts[verdictUnreached]
	if total == 0 {
		return "-"
	}
	return fmt.Sprintf("%d/%d = %d%%", killedCount, total, 100*killedCount/total)
}

// formatReport returns the mutants of the sample that were not killed, and the table of counts.
func formatReport(s *state, verdicts map[string]verdict) string {
	var text strings.Builder
	fingerprints := map[string]int{}
	for _, m := range s.Mutants {
		if r, hasRun := s.Results[m.ID]; hasRun && slices.Contains(s.Sample, m.ID) {
			if fingerprints[r.Fingerprint]++; r.Status != statusKilled {
				fmt.Fprintf(&text, "%s: %s\n", cmp.Or(verdicts[m.ID], verdictUnjudged), formatResult(m, r))
			}
		}
	}
	fmt.Fprintf(&text, "\nA sample of %d mutants with seed %d. Results by build: %s.\n", len(s.Sample), s.Seed, formatCounts(fingerprints))
	text.WriteString("Verdicts are model-labelled. Unjudged mutants count as missed. A timeout or an error is not a kill, and needs a verdict.\n\n")

	rows := "subjects\toperator\tsites\treached\trun\tkilled\tequivalent\tunreached\tmissed\tunjudged\ttimeout\terror\tshare killed\tkilled by\n"
	addRow := func(group, operator string, isIncluded func(mutant) bool) {
		c := countMutants(s, verdicts, isIncluded)
		rows += fmt.Sprintf("%s\t%s\t%d\t%d\t%d\t%d\t%d\t%d\t%d\t%d\t%d\t%d\t%s\t%s\n", group, operator, c.siteCount, c.reachedCount, c.runCount,
			c.statuses[statusKilled], c.verdicts[verdictEquivalent], c.verdicts[verdictUnreached], c.verdicts[verdictMissed], c.verdicts[verdictUnjudged],
			c.statuses[statusTimeout], c.statuses[statusError], c.formatShare(), formatCounts(c.properties))
	}
	for _, group := range []string{"own", "third-party"} {
		isInGroup := func(m mutant) bool { return m.IsThirdParty == (group != "own") }
		for _, o := range operators {
			addRow(group, o.name, func(m mutant) bool { return isInGroup(m) && m.Operator == o.name })
		}
		addRow(group, "all", isInGroup)
	}
	addRow("all", "all", func(mutant) bool { return true })
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	_, _ = table.Write([]byte(rows)) // A strings.Builder never returns an error.
	_ = table.Flush()
	return text.String()
}

func formatResult(m mutant, r result) string {
	outcome := string(r.Status)
	if r.Property != "" {
		outcome += " (" + r.Property + ")"
	}
	if !r.IsInfected[m.ID] {
		outcome += ", never infected"
	}
	return fmt.Sprintf("%s %s, after %d s of %s, at %s", m.ID, outcome, r.Seconds, r.Gate, m.Position)
}

func formatCounts(countByName map[string]int) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(countByName)) {
		parts = append(parts, fmt.Sprintf("%s (%d)", name, countByName[name]))
	}
	return strings.Join(parts, ", ")
}
