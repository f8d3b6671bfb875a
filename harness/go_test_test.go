package harness_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	ctrl "sigs.k8s.io/controller-runtime"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
	"github.com/levelcheck/levelcheck/harness"
)

func TestParallelSubtestsHaveSeparateOperators(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"a", "a", "a/b", "with space", "(x|y)* [", "é\x00", ""} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newWidgetConfig(newCallbackSetup(func() { panic("in " + t.Name()) }))
			findings := harness.New(t, c).Search(harness.Search{Runs: 1}).Findings
			require.Len(t, findings, 1)
			assert.Equal(t, "panic: in "+t.Name(), findings[0].Message)
		})
	}
}

func TestWorkersRunTestMainAndInheritWorkingDirectory(t *testing.T) {
	t.Chdir("../testdata")
	require.True(t, hasMainRun)
	harness.Check(t, harness.Config{Scheme: v1.NewScheme(), CRDs: []string{"crds"}, Samples: []string{"samples"}, Setup: setUpWidgets, Runs: 2})
}

// colors is set by a flag.Func flag, whose value cannot be read back as a string.
var colors []string

func init() {
	flag.Func("color", "for a scenario", func(value string) error {
		colors = append(colors, value)
		return nil
	})
}

func TestScenarioGoTest(t *testing.T) {
	skipUnlessSubprocess(t)
	t.Run("correct", func(t *testing.T) { harness.Check(t, newWidgetConfig(setUpWidgets)) })
	t.Run("two calls", func(t *testing.T) {
		harness.Check(t, newWidgetConfig(setUpWidgets))
		harness.Check(t, newWidgetConfig(newCallbackSetup(func() { panic("in the second") })))
	})
	t.Run("flags", func(t *testing.T) {
		harness.Check(t, newWidgetConfig(newCallbackSetup(func() { panic(strings.Join(append(colors, flag.Args()...), " and ")) })))
	})
	t.Run("only once", func(t *testing.T) {
		require.NoError(t, os.Mkdir("exclusive", 0o700))
		harness.Check(t, newWidgetConfig(setUpWidgets))
	})
	t.Run("leak", func(t *testing.T) {
		harness.Check(t, newWidgetConfig(func(mgr ctrl.Manager) error {
			retainedMemory = append(retainedMemory, make([]byte, 4<<20))
			return errors.Join(os.WriteFile(fmt.Sprint("worker-", os.Getpid()), nil, 0o600), setUpWidgets(mgr))
		}))
	})
	t.Run("race", func(t *testing.T) {
		harness.Check(t, newWidgetConfig(newCallbackSetup(func() {
			count := 0
			for range 2 {
				go func() { count++ }() // data race
			}
		})))
	})
	t.Run("breakpoint", func(t *testing.T) { harness.Check(t, newWidgetConfig(newHookSetup(hitBreakpoint))) })
}

func hitBreakpoint(_ context.Context, _ *widget.Reconciler, w *v1.Widget) error {
	runtime.KeepAlive(w)
	return nil
}

func TestGoTest(t *testing.T) {
	t.Parallel()
	run := func(name, scenario string, env, flags []string, check func(*testing.T, processResult)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			check(t, testProcess{Test: "TestScenarioGoTest/" + scenario, Env: env, Flags: flags}.run(t))
		})
	}
	run("count", "correct", shortSearchEnv, []string{"-test.count=3", "-test.shuffle=on", "-test.failfast"}, func(t *testing.T, result processResult) {
		result.requirePass(t)
		assert.Equal(t, 3, strings.Count(result.Output, "passed in"))
	})
	run("two calls in one test", "two calls", shortSearchEnv, nil, func(t *testing.T, result processResult) {
		result.requireFailure(t, "passed in", "panic: in the second")
	})
	run("the test's own flags", "flags", shortSearchEnv, []string{"-color", "red", "-color=blue", "plain"}, func(t *testing.T, result processResult) {
		result.requireFailure(t, "panic: red and blue and plain")
	})
	run("a test that cannot run again", "only once", shortSearchEnv, nil, func(t *testing.T, result processResult) {
		result.requireFailure(t, "a worker process, which runs this test again, exited", "mkdir exclusive", "LEVELCHECK_WORKERS=0")
	})
	run("a worker that exceeds its memory limit is replaced", "leak", []string{"LEVELCHECK_RUNS=60", "LEVELCHECK_WORKERS=1"}, nil, func(t *testing.T, result processResult) {
		result.requirePass(t)
		workers, err := filepath.Glob(filepath.Join(result.Dir, "worker-*"))
		require.NoError(t, err)
		assert.Greater(t, len(workers), 1)
	})
	run("a test that cannot run again, in process", "only once", []string{"LEVELCHECK_RUNS=12", "LEVELCHECK_WORKERS=0"}, nil, func(t *testing.T, result processResult) { result.requirePass(t) })
}

// runGoTest runs a scenario through the go command, which rebuilds this package.
func runGoTest(t *testing.T, scenario string, flags ...string) processResult {
	t.Helper()
	r := testProcess{Test: "TestScenarioGoTest/" + scenario, Env: shortSearchEnv}.newCommand(t)
	command := exec.CommandContext(t.Context(), "go", append(append([]string{"test", "-vet=off", "-count=1", "-v"}, flags...), r.Args[1:]...)...)
	command.Env = r.Env
	output, err := command.CombinedOutput()
	require.NotNil(t, command.ProcessState, "the process did not start: %v", err)
	return processResult{Output: string(output), ExitCode: command.ProcessState.ExitCode()}
}

func TestCoverageIncludesWorkers(t *testing.T) {
	t.Parallel()
	profile := filepath.Join(t.TempDir(), "cover.out")
	runGoTest(t, "correct", "-coverpkg=../controllers_under_test/widget", "-coverprofile="+profile).requirePass(t)
	functions, err := exec.CommandContext(t.Context(), "go", "tool", "cover", "-func="+profile).Output()
	require.NoError(t, err)
	assert.Regexp(t, `\sReconcile\s+100.0%`, string(functions))
	assert.Regexp(t, `\sEnsureVolumes\s+0.0%`, string(functions))
}

// buildTestBinary compiles this package's tests with flags, and returns the binary's path.
func buildTestBinary(t *testing.T, flags ...string) string {
	t.Helper()
	binary := filepath.Join(t.TempDir(), "harness.test")
	output, err := exec.CommandContext(t.Context(), "go", append([]string{"test", "-vet=off", "-c", "-o", binary}, flags...)...).CombinedOutput()
	require.NoError(t, err, "%s", output)
	return binary
}

func TestRaceDetector(t *testing.T) {
	skipUnlessSlowTestsEnabled(t)
	t.Parallel()
	binary := buildTestBinary(t, "-race")
	for _, workers := range []string{"0", "2"} {
		env := []string{"LEVELCHECK_RUNS=60", "LEVELCHECK_WORKERS=" + workers}
		testProcess{Binary: binary, Test: "TestScenarioGoTest/correct", Env: env}.run(t).requirePass(t)
	}
	for _, test := range []string{"TestMutexHeldAcrossRequests", "TestAdmissionWebhooks", "TestLeaderElection/passes", "TestSeveralOperators/converge together"} {
		testProcess{Binary: binary, Test: test}.run(t).requirePass(t)
	}
	testProcess{Binary: binary, Test: "TestScenarioGoTest/race", Env: shortSearchEnv}.run(t).requireFailure(t, "the race detector found a data race", findMarkedLine(t, "data race"))
}

// TestDebugger needs Delve on the PATH.
func TestDebugger(t *testing.T) {
	skipUnlessSlowTestsEnabled(t)
	t.Parallel()
	dlv, err := exec.LookPath("dlv")
	if err != nil {
		t.Skip("go install github.com/go-delve/delve/cmd/dlv@latest to run it")
	}
	command := testProcess{Binary: buildTestBinary(t, "-gcflags=-N -l"), Test: "TestScenarioGoTest/breakpoint", Env: []string{"LEVELCHECK_RUNS=4"}}.newCommand(t)
	command.Path, command.Args = dlv, append([]string{dlv, "exec", "--allow-non-terminal-interactive", command.Path, "--"}, command.Args[1:]...)
	command.Env = append(command.Env, "XDG_CONFIG_HOME="+t.TempDir())
	command.Stdin = strings.NewReader("break here harness_test.hitBreakpoint\ncontinue\nprint w.Spec.Color\nstepout\nnext\nclear here\ncontinue\nexit\n")
	output, _ := command.CombinedOutput() // Delve's exit code is not that of the test.
	assert.Regexp(t, `(?s)"(red|green|blue)".*passed in.*has exited with status 0`, string(output))
}
