package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestShareExcludesOnlyEquivalentAndUnreachedMutants(t *testing.T) {
	path := filepath.Join(t.TempDir(), "results.json")
	s, err := loadState(path)
	require.NoError(t, err)
	s.Mutants, s.Sample = []mutant{{ID: "unvisited"}}, []string{"a", "b", "c", "d", "e", "f"}
	for id, outcome := range map[string]status{
		"a": statusKilled, "b": statusSurvived, "c": statusSurvived, "d": statusSurvived, "e": statusSurvived, "f": statusTimeout, "unsampled": statusKilled,
	} {
		s.Mutants, s.Gates[id], s.Results[id] = append(s.Mutants, mutant{ID: id}), "TestA", result{Status: outcome, Property: "no-leak"}
	}
	require.NoError(t, s.save(path))
	s, err = loadState(path)
	require.NoError(t, err)
	verdicts, err := parseVerdicts("# comment\na equivalent Obsolete.\nb equivalent Reason.\nc unreached Reason.\nd missed Reason.\n")
	require.NoError(t, err)

	report := formatReport(s, verdicts)

	assert.Contains(t, strings.Join(strings.Fields(report), " "), "all all 8 7 6 1 1 1 1 2 1 0 1/4 = 25% no-leak (1)")
	assert.Contains(t, report, "unjudged: f timeout")
}

func TestVerdictsAreValidated(t *testing.T) {
	_, err := parseVerdicts(verdictsText)
	require.NoError(t, err)
	for text, expected := range map[string]string{
		"a missed":                           "verdicts.txt:1 is",
		"\na harmless Reason.":               "verdicts.txt:2 is",
		"a missed Reason.\na missed Reason.": "verdicts.txt:2 repeats",
	} {
		_, err := parseVerdicts(text)
		assert.ErrorContains(t, err, expected)
	}
}
