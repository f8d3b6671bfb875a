package controllers

import (
	"flag"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/levelcheck/levelcheck/controllers_under_test/corpus"
	"github.com/levelcheck/levelcheck/faults"
	"github.com/levelcheck/levelcheck/harness"
)

func TestClassicBugsHaveShortTraces(t *testing.T) {
	for name, expectedProperties := range map[string][]string{
		"scales_by_difference":   {"same-end-state", "no-excess"},
		"creates_blindly":        {"convergence"},
		"counts_passes":          {"idempotence"},
		"remembers_children":     {"idempotence", "no-excess"},
		"restamps_condition":     {"convergence"},
		"patches_conditions":     {"linearizable-status"},
		"appends_to_old_history": {"linearizable-status"},
	} {
		bug := corpus.GetBug(name)
		t.Run(name, func(t *testing.T) {
			require.Empty(t, bug.RequiredSetting)
			finding := findFirstFinding(t, harness.New(t, bug.Buggy))
			assert.Contains(t, expectedProperties, finding.Property)
			assert.NotEmpty(t, finding.Steps)
			assert.LessOrEqual(t, len(finding.Steps), 15)
		})
	}
}

func TestEachCoreFaultAloneExposesABug(t *testing.T) {
	for name, kind := range map[string]faults.Kind{
		"trips_on_tombstone": faults.DroppedWatch,
		"tallies_events":     faults.DuplicateEvents,
		"forgets_half_done":  faults.Restart,
		"counts_from_cache":  faults.StaleCache,
	} {
		cfg := corpus.GetBug(name).Buggy
		t.Run(kind.Name+"/alone", func(t *testing.T) {
			cfg.Faults = []faults.Kind{kind}
			assert.NotEmpty(t, findFirstFinding(t, harness.New(t, cfg)).Schedule.Faults)
		})
		t.Run(kind.Name+"/none", func(t *testing.T) {
			cfg.Faults = []faults.Kind{}
			mustPass(t, harness.New(t, cfg).Search(harness.Search{Seed: 1, Runs: 100, Shrink: true}), 100)
		})
	}
}

var isDemoEnabled = flag.Bool("demo", false, "run TestDemo")

func TestDemo(t *testing.T) {
	if !*isDemoEnabled {
		t.Skip("run `make demo`")
	}
	bug := corpus.GetBug("counts_from_cache")
	t.Run("buggy", func(t *testing.T) {
		finding := findFirstFinding(t, harness.New(t, bug.Buggy))
		fmt.Printf("\nThis controller counts its children in a cache (controllers_under_test/mutants/%s.go).\nSchedule %d exposes the bug:\n\n%s\n",
			bug.Name, finding.SchedulesUntilFailure, finding.String())
	})
	t.Run("fixed", func(t *testing.T) {
		fmt.Print("\nThe fixed version waits until its cache contains its own writes:\n\n")
		harness.Check(t, bug.Fixed)
	})
}

// findFirstFinding searches with the default settings.
func findFirstFinding(t *testing.T, h *harness.Harness) harness.Finding {
	t.Helper()
	findings := h.Search(harness.Search{Seed: 1, Shrink: true}).Findings
	require.NotEmpty(t, findings, "the search did not find the bug")
	return findings[0]
}
