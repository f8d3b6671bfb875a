//go:build linux

package bench

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/levelcheck/levelcheck/harness"
)

// The environment variables that pass the scenario name and a temporary directory to TestScenario.
const scenarioVariable, scratchVariable = "LEVELCHECK_BENCH_SCENARIO", "LEVELCHECK_BENCH_SCRATCH"

// TestScenario represents a user's test. A benchmark runs it in a subprocess, and measures that whole process.
func TestScenario(t *testing.T) {
	cfg := newSingleRestartConfig(10, 3)
	switch name := os.Getenv(scenarioVariable); name {
	case "":
		t.Skip("only benchmarks run this")
	case "small":
	case "100-actions":
		cfg = newSingleRestartConfig(100, 3)
	case "30-objects":
		cfg = newSingleRestartConfig(100, 30)
	default:
		variations[name](t, &cfg)
	}
	harness.Check(t, cfg)
}

// measurement is the time per faulted schedule, and the peak memory of the largest process.
type measurement struct {
	time   time.Duration
	memory int64
}

var (
	measurements        = map[string]measurement{}
	faultedCountPattern = regexp.MustCompile(`\((\d+) with faults`)
)

// runTest runs a test of this package in a subprocess with one worker, and requires it to pass.
func runTest(b *testing.B, test, scenario string, env ...string) ([]byte, *os.ProcessState) {
	command := exec.CommandContext(b.Context(), os.Args[0], "-test.run=^"+test+"$")
	command.Env = slices.Concat(os.Environ(), []string{scenarioVariable + "=" + scenario, "LEVELCHECK_WORKERS=1", "LEVELCHECK_TEST_NO_TRUNCATION=1"}, env)
	output, err := command.CombinedOutput()
	require.NoError(b, err, "%s", output)
	return output, command.ProcessState
}

// runCheck returns the number of faulted schedules that were checked, and the peak memory.
func runCheck(b *testing.B, scenario string, runs int, env ...string) (schedules int, memory int64) {
	output, process := runTest(b, "TestScenario", scenario, append(env, "LEVELCHECK_RUNS="+strconv.Itoa(runs))...)
	match := faultedCountPattern.FindSubmatch(output)
	require.NotNil(b, match, "%s", output)
	schedules, _ = strconv.Atoi(string(match[1]))
	return schedules, getPeakMemory(process)
}

// getPeakMemory returns the resident bytes of the largest of a test process and its workers.
func getPeakMemory(process *os.ProcessState) int64 {
	return process.SysUsage().(*syscall.Rusage).Maxrss << 10
}

// measureCheck reports the time per faulted schedule, which includes startup, references, probes and fault-free
// schedules.
func measureCheck(b *testing.B, scenario string, runs int, env ...string) measurement {
	var total measurement
	schedules := 0
	for b.Loop() {
		n, memory := runCheck(b, scenario, runs, env...)
		schedules, total.memory = schedules+max(n, 1), max(total.memory, memory)
	}
	total.time = b.Elapsed() / time.Duration(schedules)
	b.ReportMetric(float64(total.time), "ns/op")
	b.ReportMetric(float64(total.memory>>20), "peak-MB")
	return total
}

func BenchmarkCheck(b *testing.B) {
	b.Run("1-worker", func(b *testing.B) { measurements["one"] = measureCheck(b, "small", 3000) })
	b.Run("2-workers", func(b *testing.B) { measurements["two"] = measureCheck(b, "small", 3000, "LEVELCHECK_WORKERS=2") })
	b.Run("default-faults", func(b *testing.B) { measurements["default-faults"] = measureCheck(b, "default-faults", 1500) })
}

func BenchmarkGrowth(b *testing.B) {
	for _, scenario := range []string{"100-actions", "30-objects"} {
		b.Run(scenario, func(b *testing.B) { measurements[scenario] = measureCheck(b, scenario, 300) })
	}
}

// TestMain prints the ratios between the benchmarks that have run.
func TestMain(m *testing.M) {
	m.Run()
	printRatio := func(format, slow, fast string) {
		if a, b := measurements[slow], measurements[fast]; a.time > 0 && b.time > 0 {
			fmt.Printf(format+"\n", float64(a.time)/float64(b.time))
		}
	}
	printRatio("cost of ten times the actions: %.1f", "100-actions", "one")
	printRatio("cost of ten times the objects: %.1f", "30-objects", "100-actions")
	printRatio("two workers over one: %.2f", "one", "two")
	printRatio("with all default faults, speed-up: %.0f", "envtest", "default-faults")
	printRatio("speed-up over envtest: %.0f", "envtest", "one")
}
