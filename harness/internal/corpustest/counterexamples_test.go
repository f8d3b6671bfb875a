package corpustest

import (
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/levelcheck/levelcheck/controllers_under_test/corpus"
	"github.com/levelcheck/levelcheck/faults"
	"github.com/levelcheck/levelcheck/harness"
	"github.com/levelcheck/levelcheck/harness/internal/saved"
	"github.com/levelcheck/levelcheck/harness/internal/shrink"
	"github.com/levelcheck/levelcheck/properties"
)

var (
	update  = flag.Bool("update", false, "regenerate testdata/counterexamples and testdata/traces")
	all     = flag.Bool("all", false, "run the slow tests on every bug of the corpus, and not on every fourth")
	replays = flag.Int("replays", 1, "number of replays of each file in TestSavedCounterexamples, each in a new process")
)

func listBugsForSlowTests() []corpus.Bug {
	return slices.DeleteFunc(corpus.ListBugs(), func(bug corpus.Bug) bool { return !*all && !*update && bug.Row%4 != 1 })
}

// findFirstFinding searches with the default settings.
func findFirstFinding(t *testing.T, h *harness.Harness) harness.Finding {
	t.Helper()
	findings := h.Search(harness.Search{Seed: 1, Shrink: true}).Findings
	require.NotEmpty(t, findings, "the search did not find the bug")
	return findings[0]
}

func encodeFinding(t *testing.T, finding harness.Finding) []byte {
	t.Helper()
	text, err := saved.Encode(saved.File{Property: finding.Property, Schedule: finding.Schedule, SkippedActionIDs: finding.SkippedActionIDs})
	require.NoError(t, err)
	return text
}

func getCounterexamplePath(bug corpus.Bug) string {
	return corpus.GetTestdataPath("counterexamples", bug.Name+".yaml")
}

func loadCounterexample(t *testing.T, bug corpus.Bug) saved.File {
	t.Helper()
	file, err := saved.Load(getCounterexamplePath(bug))
	require.NoError(t, err, "run with -update")
	return file
}

func writeFile(t *testing.T, path string, text []byte) {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(t, os.WriteFile(path, text, 0o644))
}

func TestCounterexamplesAreMinimal(t *testing.T) {
	var actionCounts, faultCounts []int
	for _, bug := range listBugsForSlowTests() {
		t.Run(bug.Name, func(t *testing.T) {
			h := harness.New(t, bug.Buggy)
			finding := findFirstFinding(t, h)
			actionCounts, faultCounts = append(actionCounts, len(finding.Schedule.Actions)), append(faultCounts, len(finding.Schedule.Faults))
			if *update {
				writeFile(t, getCounterexamplePath(bug), encodeFinding(t, finding))
			}
			assert.True(t, finding.Minimal, "shrinking timed out")
			assert.Equal(t, finding.ReplayCount, finding.ReproducedCount)
			for candidate := range shrink.ListRemovals(finding.Schedule) {
				if replayed := h.Replay(candidate); replayed != nil {
					assert.NotEqual(t, finding.ID, replayed.ID, "this smaller schedule fails too:\n%s", encodeFinding(t, *replayed))
				}
			}
		})
	}
	require.NotEmpty(t, actionCounts)
	t.Logf("median: %d user actions and %d faults", slices.Sorted(slices.Values(actionCounts))[len(actionCounts)/2], slices.Sorted(slices.Values(faultCounts))[len(faultCounts)/2])
	assert.LessOrEqual(t, slices.Sorted(slices.Values(actionCounts))[len(actionCounts)/2], 3, "median user actions")
	assert.LessOrEqual(t, slices.Sorted(slices.Values(faultCounts))[len(faultCounts)/2], 2, "median faults")
}

func TestSavedCounterexamples(t *testing.T) {
	for _, bug := range corpus.ListBugs() {
		t.Run(bug.Name, func(t *testing.T) {
			file, replayCount, reproducedCount := loadCounterexample(t, bug), 0, 0
			for i := range *replays {
				t.Run(strconv.Itoa(i), func(t *testing.T) {
					finding := harness.New(t, bug.Buggy).Replay(file.Schedule)
					if replayCount++; finding != nil && finding.Property == file.Property {
						reproducedCount++
					}
				})
			}
			assert.GreaterOrEqual(t, reproducedCount, replayCount-replayCount/100, "replays that fail as %s", file.Property)
			t.Run("fixed", func(t *testing.T) {
				if finding := harness.New(t, bug.Fixed).Replay(file.Schedule); finding != nil {
					t.Error(finding.String())
				}
			})
		})
	}
}

// TestFrozenFormatOneFilesReplay checks that files from the first release keep their meaning.
func TestFrozenFormatOneFilesReplay(t *testing.T) {
	paths, err := saved.List(corpus.GetTestdataPath("frozen", "format-1"))
	require.NoError(t, err)
	require.Len(t, paths, 47)
	for _, path := range paths {
		name := strings.TrimSuffix(filepath.Base(path), ".yaml")
		t.Run(name, func(t *testing.T) {
			bug := corpus.GetBug(name)
			file, err := saved.Load(path)
			require.NoError(t, err)
			require.NoError(t, saved.CheckFaults(file.Schedule, append(faults.Default(), faults.Rewind), []string{""}))
			t.Run("default properties", func(t *testing.T) { assert.NotNil(t, harness.New(t, bug.Buggy).Replay(file.Schedule)) })
			// Another property may report an earlier step of the same bug first.
			t.Run("saved property", func(t *testing.T) {
				bug.Buggy.Ignore = nil // Its entries name other properties.
				bug.Buggy.Properties = slices.DeleteFunc(properties.Default(), func(p properties.Property) bool { return p.Name != file.Property })
				assert.NotNil(t, harness.New(t, bug.Buggy).Replay(file.Schedule))
			})
		})
	}
}

// lineNumberPattern is removed from golden traces, which would otherwise change with every edit of a
// controller.
var lineNumberPattern = regexp.MustCompile(`\.go:\d+`)

// logSectionPattern matches the operator's log, which contains timestamps and random IDs.
var logSectionPattern = regexp.MustCompile(`\nthe operator's last log lines:\n(  \|.*\n)+`)

func TestGoldenTraces(t *testing.T) {
	for _, name := range []string{
		"counts_from_cache", "counts_passes", "creates_blindly", "appends_to_old_history", "cannot_resume",
		"trips_on_tombstone", "finalizer_comes_late", "stamps_unread_generation", "outlives_lease", "overlaps_primaries",
	} {
		t.Run(name, func(t *testing.T) {
			bug := corpus.GetBug(name)
			finding := harness.New(t, bug.Buggy).Replay(loadCounterexample(t, bug).Schedule)
			require.NotNil(t, finding)
			text, path := lineNumberPattern.ReplaceAllString(logSectionPattern.ReplaceAllString(finding.String(), ""), ".go"), corpus.GetTestdataPath("traces", name+".txt")
			if *update {
				writeFile(t, path, []byte(text))
			}
			golden, err := os.ReadFile(path)
			require.NoError(t, err)
			assert.Equal(t, string(golden), text, "if the change is intended, run with -update")
		})
	}
}

func TestResultIsIndependentOfWorkerCount(t *testing.T) {
	for _, name := range []string{"waits_then_creates", "appends_to_old_history", "readopts_orphan"} {
		var results []string
		for _, workers := range []string{"1", "2", "8"} {
			t.Run(name+"/"+workers, func(t *testing.T) {
				t.Setenv("LEVELCHECK_WORKERS", workers)
				finding := findFirstFinding(t, harness.New(t, corpus.GetBug(name).Buggy))
				results = append(results, finding.ID+" after "+strconv.Itoa(finding.SchedulesUntilFailure)+"\n"+string(encodeFinding(t, finding)))
				assert.Equal(t, results[0], results[len(results)-1])
			})
		}
	}
}
