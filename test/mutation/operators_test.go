package main

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEachMutantChangesOnlyItsOwnBehavior(t *testing.T) {
	// The fixture is compiled in the main module, which provides controller-runtime.
	const root = "../.."
	fixturePath, err := filepath.Abs("testdata/fixture/main.go")
	require.NoError(t, err)
	mutants, sources, err := instrumentSubject(t.Context(), root, subject{name: "fixture", packages: []string{fixturePath}})
	require.NoError(t, err)
	overlayPath, err := writeOverlay(t.TempDir(), sources)
	require.NoError(t, err)
	binaryPath := filepath.Join(t.TempDir(), "fixture")
	_, err = runCommand(t.Context(), root, "go", append([]string{"build", "-overlay", overlayPath, "-o", binaryPath}, slices.Collect(maps.Keys(sources))...)...)
	require.NoError(t, err)
	runFixture := func(mutantID string) (lines []string, isInfected map[string]bool) {
		tracePath := filepath.Join(t.TempDir(), "trace")
		require.NoError(t, os.WriteFile(tracePath, nil, 0o644))
		t.Setenv(traceVariable, tracePath)
		t.Setenv(mutantVariable, mutantID)
		output, err := runCommand(t.Context(), root, binaryPath)
		require.NoError(t, err)
		isInfected, err = readTrace(tracePath)
		require.NoError(t, err)
		return strings.Split(output, "\n"), isInfected
	}

	baseline, isInfected := runFixture("")
	require.Equal(t, []string{
		"delete error: failed", "deletes: 1", "ensure error: failed", "owns: 2", "watches: 1", "owner error: <nil>", "set owners: 1",
		"literal owners: 1", "applied owners: 1", "finalizers: 0", "literal requeue: 1s", "assigned requeue: 1m0s",
	}, baseline)
	changedLines := map[string]string{}
	for _, m := range mutants {
		lines, _ := runFixture(m.ID)
		changed := strings.Join(slices.DeleteFunc(lines, func(line string) bool { return slices.Contains(baseline, line) }), "; ")
		changedLines[strings.TrimPrefix(m.ID, "fixture/")] = changed
		assert.Equal(t, changed != "", isInfected[m.ID], "whether the baseline infects %s", m.ID)
	}
	assert.Equal(t, map[string]string{
		"negate-guard/reconciler.deletePod/1":      "delete error: <nil>; deletes: 0",
		"swallow-error/reconciler.deletePod/1":     "delete error: <nil>",
		"skip-write/reconciler.deletePod/1":        "delete error: <nil>; deletes: 0",
		"swallow-error/reconciler.ensurePod/1":     "ensure error: <nil>",
		"skip-write/reconciler.ensurePod/1":        "ensure error: <nil>",
		"drop-watch/addWatches/1":                  "owns: 1",
		"drop-watch/addWatches/2":                  "watches: 0",
		"drop-watch/addWatches/3":                  "owns: 1",
		"drop-owner/setOwners/1":                   "set owners: 0",
		"drop-owner/setOwners/2":                   "literal owners: 0",
		"drop-owner/setOwners/3":                   "applied owners: 0",
		"drop-finalizer-removal/removeFinalizer/1": "finalizers: 1",
		"drop-requeue/requestRequeue/1":            "literal requeue: 0s",
		"drop-requeue/requestRequeue/2":            "assigned requeue: 0s",
		"drop-requeue/getUnusedResult/1":           "",
	}, changedLines)
	assert.NotContains(t, isInfected, "fixture/drop-requeue/getUnusedResult/1")
	assert.Equal(t, "command-line-arguments/main.go:38", mutants[0].Position)
}
