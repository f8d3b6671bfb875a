package harness_test

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// hasMainRun is set before any test runs, in the parent and in every worker.
var hasMainRun bool

func TestMain(m *testing.M) {
	hasMainRun = true
	m.Run()
}

// skipUnlessSlowTestsEnabled skips a test that takes minutes, unless LEVELCHECK_TEST_SLOW is set.
func skipUnlessSlowTestsEnabled(t *testing.T) {
	t.Helper()
	if os.Getenv("LEVELCHECK_TEST_SLOW") == "" {
		t.Skip("set LEVELCHECK_TEST_SLOW=1 to run it")
	}
}

// setUpWidgets is the Setup of a correct controller.
func setUpWidgets(mgr ctrl.Manager) error { return widget.New(mgr).SetupWithManager(mgr) }

// shortSearchEnv configures a search for a scenario that needs few schedules.
var shortSearchEnv = []string{"LEVELCHECK_RUNS=12", "LEVELCHECK_WORKERS=1"}

// findMarkedLine returns the "file.go:line" of the line in the caller's file that ends with comment.
func findMarkedLine(t *testing.T, comment string) string {
	t.Helper()
	_, path, _, _ := runtime.Caller(1)
	name := path[strings.LastIndex(path, "/")+1:]
	source, err := os.ReadFile(resolvePackagePath(name))
	require.NoError(t, err)
	before, _, found := strings.Cut(string(source), "// "+comment+"\n")
	require.True(t, found, "no line of %s ends with the comment %q", name, comment)
	return fmt.Sprintf("%s:%d", name, strings.Count(before, "\n")+1)
}

// requirePass requires that the scenario ran a search and passed.
func (result processResult) requirePass(t *testing.T) {
	t.Helper()
	require.Zero(t, result.ExitCode, result.Output)
	assert.Contains(t, result.Output, "passed in")
}

// requireFailure requires exit code 1, and an output that contains each of texts.
func (result processResult) requireFailure(t *testing.T, texts ...string) {
	t.Helper()
	require.Equal(t, 1, result.ExitCode, result.Output)
	// Messages may be wrapped across lines.
	normalizedOutput := strings.Join(strings.Fields(result.Output), " ")
	for _, text := range texts {
		assert.Contains(t, normalizedOutput, text, result.Output)
	}
}
