package controllers

import (
	"flag"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/levelcheck/levelcheck/controllers_under_test/corpus"
	"github.com/levelcheck/levelcheck/faults"
	"github.com/levelcheck/levelcheck/harness"
	"github.com/levelcheck/levelcheck/properties"
)

var isAblationEnabled = flag.Bool("ablation", false, "run TestAblation")

// requiringBugByName maps each fault and property to a corpus bug whose detection depends on it.
var requiringBugByName = map[string]string{
	"dropped-watch":    "trips_on_tombstone",
	"duplicate-events": "edits_old_object",
	"stale-cache":      "waits_then_creates",
	"restart":          "forgets_half_done",
	"api-error":        "takes_refusal_as_final",
	"lost-response":    "repeats_unsure_create",
	"pause":            "takes_timeout_as_final",
	"partition":        "gives_up_retrying",
	"slow-start":       "acts_before_sync",
	"slow-collection":  "counts_on_leftover",
	"slow-controller":  "expects_prompt_controller",
	"failover":         "outlives_lease",
	"latency":          "restamps_condition",
	"list-order":       "trusts_list_order",
	"rewind":           "prunes_by_old_count",

	"no-panic":             "trips_on_tombstone",
	"invariant":            "overlaps_primaries",
	"convergence":          "fights_over_field",
	"linearizable-status":  "patches_conditions",
	"observed-generation":  "stamps_unread_generation",
	"no-leak":              "finalizer_comes_late",
	"no-excess":            "counts_from_cache",
	"idempotence":          "counts_passes",
	"same-end-state":       "cannot_resume",
	"rbac":                 "lacks_list_permission",
	"status-stored":        "updates_status_via_main_resource",
	"history-independence": "never_updates_deployment",
	"ownership":            "replaces_annotations",
	"leader-only":          "outlives_lease",
}

// TestAblation removes each fault and property in turn. Fewer seeds must then find the bug that requires it,
// or the median number of schedules must grow by at least 50%.
func TestAblation(t *testing.T) {
	if !*isAblationEnabled {
		t.Skip("run with -ablation -seeds 3")
	}
	var names []string
	for _, kind := range append(faults.Default(), faults.Rewind) {
		names = append(names, kind.Name)
	}
	for _, p := range properties.Default() {
		names = append(names, p.Name)
	}
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			require.Contains(t, requiringBugByName, name, "add a bug that requires this fault or property")
			bug := corpus.GetBug(requiringBugByName[name])
			var with, without score
			t.Run("with", func(t *testing.T) { with = measure(t, bug, false) })
			bug.Buggy = removeFaultOrProperty(bug.Buggy, name)
			t.Run("without", func(t *testing.T) { without = measure(t, bug, false) })
			t.Logf("%s: %d seeds, median %d; without %s: %d seeds, median %d",
				bug.Name, len(with.after), median(with.after), name, len(without.after), median(without.after))
			assert.True(t, len(without.after) < len(with.after) || 2*median(without.after) >= 3*median(with.after), "removing %s does not make the bug harder to find", name)
		})
	}
}

// removeFaultOrProperty returns cfg without the fault or property called name.
func removeFaultOrProperty(cfg harness.Config, name string) harness.Config {
	if cfg.Faults == nil {
		cfg.Faults = faults.Default()
	}
	if cfg.Properties == nil {
		cfg.Properties = properties.Default()
	}
	cfg.Faults = slices.DeleteFunc(slices.Clone(cfg.Faults), func(k faults.Kind) bool { return k.Name == name })
	cfg.Properties = slices.DeleteFunc(slices.Clone(cfg.Properties), func(p properties.Property) bool { return p.Name == name })
	cfg.Strict = slices.DeleteFunc(slices.Clone(cfg.Strict), func(strict string) bool { return strict == name })
	if name == properties.Invariants.Name {
		cfg.Invariants = nil
	}
	if name == properties.RBAC.Name {
		cfg.RBAC = nil
	}
	return cfg
}
