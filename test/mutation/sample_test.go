package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSampleIsSeededAndStratified(t *testing.T) {
	var mutants []mutant
	for stratum, siteCount := range map[string]int{"own/drop-watch": 1, "own/negate-guard": 50, "other/skip-write": 20, "other/negate-guard": 200} {
		group, operator, _ := strings.Cut(stratum, "/")
		for i := range siteCount {
			mutants = append(mutants, mutant{ID: fmt.Sprint(stratum, "#", i), Operator: operator, IsThirdParty: group != "own"})
		}
	}

	sample := drawSample(mutants, 1, 20)

	sampleCounts := map[string]int{}
	for _, id := range sample {
		stratum, _, _ := strings.Cut(id, "#")
		sampleCounts[stratum]++
	}
	assert.Equal(t, map[string]int{"own/drop-watch": 1, "own/negate-guard": 9, "other/skip-write": 5, "other/negate-guard": 5}, sampleCounts)
	assert.Equal(t, sample, drawSample(mutants, 1, 40)[:20])
	assert.NotEqual(t, sample, drawSample(mutants, 2, 20))
	assert.Len(t, drawSample(mutants, 1, 1000), len(mutants))
}
