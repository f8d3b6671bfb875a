//go:build linux

package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/levelcheck/levelcheck/controllers_under_test/corpus"
	"github.com/levelcheck/levelcheck/harness"
)

// getCPUSeconds returns the CPU time of a test process and of its workers.
func getCPUSeconds(process *os.ProcessState) float64 {
	return (process.UserTime() + process.SystemTime()).Seconds()
}

// TestFirstFinding searches for the corpus bug that the scenario names, and does not shrink it.
func TestFirstFinding(t *testing.T) {
	name := os.Getenv(scenarioVariable)
	if name == "" {
		t.Skip("only benchmarks run this")
	}
	require.NotEmpty(t, harness.New(t, corpus.GetBug(name).Buggy).Search(harness.Search{Seed: 1}).Findings)
}

// BenchmarkFirstFinding prints the CPU time from the start of a test process to its first finding, for each corpus bug.
func BenchmarkFirstFinding(b *testing.B) {
	for b.Loop() {
		var seconds []float64
		for _, bug := range corpus.ListBugs() {
			_, process := runTest(b, "TestFirstFinding", bug.Name, "LEVELCHECK_TEST_NO_TRUNCATION=")
			seconds = append(seconds, getCPUSeconds(process))
			fmt.Printf("%-40s %6.2f CPU-s\n", bug.Name, getCPUSeconds(process))
		}
		slices.Sort(seconds)
		b.ReportMetric(seconds[len(seconds)/2], "median-CPU-s")
	}
}

// BenchmarkRealOperators reports the CPU time of the default gate of three third-party operators.
func BenchmarkRealOperators(b *testing.B) {
	binary := filepath.Join(b.TempDir(), "realworld.test")
	runInModule := func(name string, args ...string) (string, *os.ProcessState) {
		command := exec.CommandContext(b.Context(), name, args...)
		command.Dir = "../../controllers_under_test/realworld"
		output, err := command.CombinedOutput()
		require.NoError(b, err, "%s", output)
		return string(output), command.ProcessState
	}
	runInModule("go", "test", "-c", "-o", binary)
	tests, _ := runInModule(binary, "-test.list", "^Test(JobSet|KubeRay|TrustManager)$")
	for test := range strings.FieldsSeq(tests) {
		b.Run(strings.TrimPrefix(test, "Test"), func(b *testing.B) {
			for b.Loop() {
				_, process := runInModule(binary, "-test.run", "^"+test+"$")
				b.ReportMetric(getCPUSeconds(process), "CPU-s")
			}
		})
	}
}
