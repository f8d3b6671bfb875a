//go:build linux

package bench

import (
	"fmt"
	"os"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/levelcheck/levelcheck/controllers_under_test/mutants"
	"github.com/levelcheck/levelcheck/harness"
)

// TestShrinking finds and shrinks a bug that needs a fault. The scenario name is the action count.
func TestShrinking(t *testing.T) {
	actionCount, err := strconv.Atoi(os.Getenv(scenarioVariable))
	if err != nil {
		t.Skip("only benchmarks run this")
	}
	cfg := newSingleRestartConfig(actionCount, 3)
	cfg.Faults, cfg.Setup = nil, func(mgr ctrl.Manager) error { return mutants.CannotResume(mgr, mutants.Buggy) }
	result := harness.New(t, cfg).Search(harness.Search{Seed: 1, Shrink: true})
	require.Len(t, result.Findings, 1)
	require.True(t, result.Findings[0].Minimal)
}

// BenchmarkShrink times a failing test, from the start of its process to its end.
func BenchmarkShrink(b *testing.B) {
	for _, actionCount := range []string{"10", "100"} {
		b.Run(fmt.Sprint(actionCount, "-actions"), func(b *testing.B) {
			for b.Loop() {
				runTest(b, "TestShrinking", actionCount)
			}
		})
	}
}
