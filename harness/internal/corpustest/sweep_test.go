package corpustest

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/levelcheck/levelcheck/controllers_under_test/corpus"
	"github.com/levelcheck/levelcheck/faults"
	"github.com/levelcheck/levelcheck/harness"
)

// TestSweepFindsEachBugWithoutFaults also checks that the ID of each finding names its cause.
func TestSweepFindsEachBugWithoutFaults(t *testing.T) {
	expectedIDs := map[string]string{
		"exceeds_label_length":       "convergence/Gadget.errors/long-name",
		"ignores_referenced_secret":  "idempotence/Secret.dependency",
		"misses_late_secret":         "history-independence/ConfigMap.data.authentication/{owner}",
		"initializes_with_finalizer": "history-independence/Widget.restore",
		"compares_only_hash":         "history-independence/ConfigMap.drift/{owner}-config",
	}
	for name, expectedID := range expectedIDs {
		t.Run(name, func(t *testing.T) {
			cfg := corpus.GetBug(name).Buggy
			cfg.Faults = []faults.Kind{}
			findings := harness.New(t, cfg).Search(harness.Search{Seed: 1, Runs: 60}).Findings
			require.Len(t, findings, 1)
			assert.Equal(t, expectedID, findings[0].ID)
		})
	}
}
