package main

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"slices"
)

// drawSample returns the IDs of at most count mutants. It alternates between third-party and own mutants, and within
// each between the mutation operators. A stratum is ordered by a hash of seed and ID, so that a new site displaces few
// mutants of the sample.
func drawSample(mutants []mutant, seed uint64, count int) []string {
	computeRank := func(m mutant) []byte { return new(sha256.Sum256(fmt.Append(nil, seed, "/", m.ID)))[:] }
	shuffled := slices.SortedFunc(slices.Values(mutants), func(a, b mutant) int { return bytes.Compare(computeRank(a), computeRank(b)) })
	var groups [][]string
	for _, isThirdParty := range []bool{true, false} {
		strata := make([][]string, len(operators))
		for i, o := range operators {
			for _, m := range shuffled {
				if m.IsThirdParty == isThirdParty && m.Operator == o.name {
					strata[i] = append(strata[i], m.ID)
				}
			}
		}
		groups = append(groups, interleaveLists(strata))
	}
	sample := interleaveLists(groups)
	return sample[:min(count, len(sample))]
}

// interleaveLists returns the first element of each list, then the second of each, and so on.
func interleaveLists(lists [][]string) (merged []string) {
	for i := 0; slices.ContainsFunc(lists, func(list []string) bool { return i < len(list) }); i++ {
		for _, list := range lists {
			if i < len(list) {
				merged = append(merged, list[i])
			}
		}
	}
	return merged
}
