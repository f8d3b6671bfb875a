package harness_test

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	ctrl "sigs.k8s.io/controller-runtime"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/harness"
	"github.com/levelcheck/levelcheck/harness/internal/worker"
)

// A scenario is a test as a user would write it. It may fail, exit or save files, so it runs only in a
// testProcess, where scenarioVariable holds the package's directory.
const scenarioVariable = "LEVELCHECK_TEST_SCENARIO"

// skipUnlessSubprocess skips the test unless this process is a testProcess.
func skipUnlessSubprocess(t testing.TB) {
	t.Helper()
	if os.Getenv(scenarioVariable) == "" {
		t.Skip("another test runs this scenario in a subprocess")
	}
}

// resolvePackagePath converts a path relative to this package to an absolute path, also in a scenario.
func resolvePackagePath(path string) string {
	path, _ = filepath.Abs(filepath.Join(os.Getenv(scenarioVariable), path)) // Abs fails only without a working directory.
	return path
}

// newWidgetConfig returns the minimal Config for a Widget controller.
func newWidgetConfig(setup func(ctrl.Manager) error) harness.Config {
	return harness.Config{
		Scheme:  v1.NewScheme(),
		CRDs:    []string{resolvePackagePath("../testdata/crds")},
		Samples: []string{resolvePackagePath("../testdata/samples")},
		Setup:   setup,
	}
}

// testProcess describes a subprocess that runs one scenario.
type testProcess struct {
	// Test is the full name of the test or subtest. If it is empty, Flags selects the tests.
	Test string
	// Env is appended to this process's environment without its LEVELCHECK_ and GITHUB_ variables.
	Env   []string
	Flags []string
	// Dir defaults to a new temporary directory, and Binary to this test binary.
	Dir, Binary string
}

// processResult is the result of a testProcess.
type processResult struct {
	// Output combines standard output and standard error.
	Output   string
	ExitCode int
	Dir      string
}

// newCommand returns the command without starting it.
func (r testProcess) newCommand(t *testing.T) *exec.Cmd {
	t.Helper()
	self, err := os.Executable()
	require.NoError(t, err)
	args := []string{"-test.timeout=5m", "-test.paniconexit0"}
	if r.Test != "" {
		args = append(args, "-test.run="+worker.FormatRunPattern(r.Test))
	}
	command := exec.CommandContext(t.Context(), cmp.Or(r.Binary, self), append(args, r.Flags...)...)
	command.Dir = cmp.Or(r.Dir, t.TempDir())
	inherited := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return strings.HasPrefix(entry, "LEVELCHECK_") || strings.HasPrefix(entry, "GITHUB_")
	})
	command.Env = slices.Concat(inherited, []string{scenarioVariable + "=" + resolvePackagePath("."), "LEVELCHECK_REPORTS=" + t.TempDir()}, r.Env)
	return command
}

// run starts the process and waits until it exits.
func (r testProcess) run(t *testing.T) processResult {
	t.Helper()
	command := r.newCommand(t)
	output, err := command.CombinedOutput()
	require.NotNil(t, command.ProcessState, "the process did not start: %v", err)
	require.NotContains(t, string(output), "no tests to run")
	return processResult{Output: string(output), ExitCode: command.ProcessState.ExitCode(), Dir: command.Dir}
}
