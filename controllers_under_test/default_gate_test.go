package controllers

import (
	"os"
	"slices"
	"testing"

	"github.com/levelcheck/levelcheck/controllers_under_test/corpus"
	"github.com/levelcheck/levelcheck/harness"
)

// TestDefaultGate checks each correct controller as a user's test would. The mutation benchmark lists its skipped
// subtests, and runs them one at a time.
func TestDefaultGate(t *testing.T) {
	bugs := corpus.ListBugs()
	for _, c := range corpus.ListCorrectControllers() {
		if slices.ContainsFunc(bugs, func(b corpus.Bug) bool { return b.Name == c.Name }) {
			continue // The benchmark does not mutate fixed variants.
		}
		t.Run(c.Name, func(t *testing.T) {
			if os.Getenv("LEVELCHECK_TEST_DEFAULT_GATE") == "" {
				t.Skip("run `make mutation`")
			}
			harness.Check(t, c.Config)
		})
	}
}
