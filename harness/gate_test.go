package harness_test

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/mutants"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
	"github.com/levelcheck/levelcheck/harness"
	"github.com/levelcheck/levelcheck/properties"
)

// newGateConfig returns the Config for the controller that GATE_CONTROLLER names.
func newGateConfig() harness.Config {
	cfg := newWidgetConfig(setUpWidgets)
	switch os.Getenv("GATE_CONTROLLER") {
	case "counts":
		cfg.Setup = func(mgr ctrl.Manager) error { return mutants.CountsPasses(mgr, mutants.Buggy) }
	case "two bugs":
		cfg.Setup = func(mgr ctrl.Manager) error {
			r := widget.New(mgr)
			return errors.Join(mutants.CountsPasses(mgr, mutants.Buggy), widget.NewBuilder(mgr).Named("second").Complete(r.ForEachLiveWidget(func(_ context.Context, w *v1.Widget) error {
				if w.Generation > 1 {
					panic("no edits")
				}
				return nil
			})))
		}
	case "exits if blue":
		cfg.Setup = newBlueFailureSetup(func() { os.Exit(3) })
	case "panics if blue":
		cfg.Setup = newBlueFailureSetup(func() { panic("the color is blue") })
	case "idle":
		cfg.Setup = newStatusSetup(func(*v1.Widget) {})
	case "random":
		// The source outlives each run, so equal schedules differ. Its fixed seed makes the test repeatable.
		random := rand.New(rand.NewPCG(1, 1))
		cfg.Setup = newStatusSetup(func(w *v1.Widget) {
			if w.Status.Phase == "" {
				w.Status.Phase = []string{"good", "good", "bad"}[random.IntN(3)]
			}
		})
		cfg.Properties = []properties.Property{properties.Invariants}
		cfg.Invariants = append(cfg.Invariants, checkNoBadPhase)
	}
	if id := os.Getenv("GATE_ACCEPT"); id != "" {
		cfg.Accept = map[string]string{id: "known bug"}
	}
	return cfg
}

// newStatusSetup returns the Setup of a controller that only applies edit to the status.
func newStatusSetup(edit func(*v1.Widget)) func(ctrl.Manager) error {
	return func(mgr ctrl.Manager) error {
		r := widget.New(mgr)
		return widget.NewBuilder(mgr).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
			return r.UpdateStatus(ctx, w, func() { edit(w) })
		}))
	}
}

// newBlueFailureSetup returns the Setup of a controller that calls fail for a blue Widget. No sample is blue.
func newBlueFailureSetup(fail func()) func(ctrl.Manager) error {
	return newStatusSetup(func(w *v1.Widget) {
		if widget.MarkReady(w); w.Spec.Color == "blue" {
			fail()
		}
	})
}

func checkNoBadPhase(ctx context.Context, testCase client.Reader) error {
	var list v1.WidgetList
	err := testCase.List(ctx, &list)
	for _, w := range list.Items {
		if w.Status.Phase == "bad" {
			return errors.New("the phase is bad")
		}
	}
	return err
}

func TestScenarioGate(t *testing.T) {
	skipUnlessSubprocess(t)
	harness.Check(t, newGateConfig())
}

// newGateProcess returns a process that runs TestScenarioGate in dir, and writes reports to dir/reports.
func newGateProcess(dir, controller string, env ...string) testProcess {
	env = append([]string{"GATE_CONTROLLER=" + controller, "LEVELCHECK_WORKERS=1", "LEVELCHECK_REPORTS=reports"}, env...)
	return testProcess{Test: "TestScenarioGate", Dir: dir, Env: env}
}

// readFileTree maps the relative path of each file below dir to its content.
func readFileTree(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			var text []byte
			text, err = os.ReadFile(filepath.Join(dir, path))
			files[path] = string(text)
		}
		return err
	}))
	return files
}

const (
	gateSavedDirectory = "testdata/levelcheck/TestScenarioGate/"
	countsPassesID     = "idempotence/Widget.status.revisions"
	tenRunsSetting     = "LEVELCHECK_RUNS=10"
)

func TestFindingIsSavedReplayedAcceptedAndFixed(t *testing.T) {
	dir := t.TempDir()
	report := "reports/TestScenarioGate/idempotence"
	newGateProcess(dir, "counts").run(t).requireFailure(t,
		"idempotence: at quiescence, a restart changed Widget", "at controllers_under_test/widget/status.go:", "to 1 and 0; reproduced 10 of 10",
		`Accept: map[string]string{"`+countsPassesID+`": "reason"`,
		"replay: go test -run '^TestScenarioGate$' (saved as "+gateSavedDirectory+"idempotence.yaml)", "report: "+filepath.Join(dir, report+".html"))
	files := readFileTree(t, dir)
	require.Len(t, files, 3)
	assert.Equal(t, files[gateSavedDirectory+"idempotence.yaml"], files[report+".yaml"])
	assert.Contains(t, files[report+".html"], "a restart changed Widget")

	replayed := newGateProcess(dir, "counts").run(t)
	replayed.requireFailure(t, "a restart changed Widget", "reproduced 10 of 10")
	assert.NotContains(t, replayed.Output, "shrunk", "a replayed file is not shrunk")
	assert.Len(t, readFileTree(t, dir), 3)

	accepted := newGateProcess(dir, "counts", "LEVELCHECK_RUNS=1", "GATE_ACCEPT="+countsPassesID).run(t)
	accepted.requirePass(t)
	assert.Regexp(t, "accepted: "+countsPassesID+`, in \d schedules? \(known bug\)`, accepted.Output)

	fixed := newGateProcess(dir, "", tenRunsSetting, "GATE_ACCEPT="+countsPassesID, "GITHUB_ACTIONS=true").run(t)
	fixed.requirePass(t)
	assert.Contains(t, fixed.Output, "::warning title=levelcheck%3A TestScenarioGate::accepted, but it no longer occurs: "+countsPassesID)
}

func TestAcceptedFindingDoesNotHideAnother(t *testing.T) {
	newGateProcess(t.TempDir(), "two bugs", "GATE_ACCEPT="+countsPassesID).run(t).requireFailure(t, "no-panic: panic: no edits")
}

func TestReportsDefaultToCacheDirectory(t *testing.T) {
	dir, home := t.TempDir(), t.TempDir()
	result := newGateProcess(dir, "counts", "LEVELCHECK_REPORTS=", "HOME="+home, "XDG_CACHE_HOME=", "LEVELCHECK_SHRINK=1ns").run(t)
	result.requireFailure(t, "report: "+home, "shrinking timed out (LEVELCHECK_SHRINK)")
	assert.Len(t, readFileTree(t, dir), 1, "the best schedule so far is saved")
	assert.Len(t, readFileTree(t, home), 2)
}

func TestObsoleteOrInvalidSavedFileFails(t *testing.T) {
	const validFile = `property: no-excess
schedule:
  actions:
  - {id: 1, do: create, target: &a {apiVersion: corpus.levelcheck.test/v1, kind: Widget, namespace: default, name: a}, body: {spec: {color: red, replicas: 1}}}
  - {id: 2, do: edit, target: *a, body: {spec: {color: blue}}}
  faults:
  - {kind: restart, mode: crash, at: {action: 1, verb: create, kind: ConfigMap}}
format: 1
`
	dir := t.TempDir()
	require.NoError(t, os.MkdirAll(filepath.Join(dir, gateSavedDirectory), 0o700))
	var expected []string
	for name, testCase := range map[string]struct{ old, new, expected string }{
		"valid":           {},
		"already-skipped": {"blue}}}\n", "red}}}\nskipped: [2]\nformat: 1\n", ""},
		"trigger":         {"ConfigMap", "Pod", "is obsolete: its restart fault is triggered by the operator's create of Pod after action 1, which never occurs"},
		"rejected":        {"blue", "pink", "is obsolete: the server rejects action 2 (edit Widget default/a): "},
		"skipped":         {"blue", "red", "is obsolete: action 2 (edit Widget default/a) has no effect"},
		"kind":            {"restart", "unknown", `cannot be used: schedule.faults[0]: kind is "unknown"`},
		"mode":            {"crash", "unknown", `cannot be used: schedule.faults[0]: mode is "unknown"`},
		"property":        {"no-excess", "unknown", `cannot be used: property is "unknown"`},
		"secret":          {"blue", "((secret $GONE))", "cannot be used: ((secret $GONE)) matches none"},
		"field":           {"color: blue", "colour: blue", "cannot be used: schedule.actions[1].body: the CRD has no field spec.colour"},
		"newer":           {"format: 1", "format: 3", "cannot be used: format is 3"},
	} {
		text := strings.Replace(validFile, testCase.old, testCase.new, 1)
		text = text[:strings.Index(text, "format: ")+len("format: 1")]
		require.NoError(t, os.WriteFile(filepath.Join(dir, gateSavedDirectory, name+".yaml"), []byte(text), 0o600))
		if testCase.expected != "" {
			expected = append(expected, name+".yaml "+testCase.expected)
		}
	}
	result := newGateProcess(dir, "", tenRunsSetting).run(t)
	result.requireFailure(t, expected...)
	assert.NotContains(t, result.Output, "valid.yaml")
	assert.NotContains(t, result.Output, "already-skipped.yaml")
	assert.NotContains(t, result.Output, "passed")
}

func TestNondeterministicOperator(t *testing.T) {
	dir := t.TempDir()
	for range 2 { // The second run replays the saved file.
		result := newGateProcess(dir, "random").run(t)
		result.requireFailure(t, "the phase is bad", "the operator is nondeterministic")
		assert.Regexp(t, `reproduced \d of \d+;`, result.Output)
	}
	assert.Len(t, readFileTree(t, filepath.Join(dir, gateSavedDirectory)), 1)
	assert.Contains(t, readFileTree(t, dir)[gateSavedDirectory+"invariant.yaml"], "\ntries: ")
}

func TestTimedSearchReportsEachBugOnce(t *testing.T) {
	result := newGateProcess(t.TempDir(), "two bugs", "LEVELCHECK_TIME=5m", "LEVELCHECK_RUNS=60", "LEVELCHECK_SEED=1", "LEVELCHECK_WORKERS=2").run(t)
	result.requireFailure(t, "fuzzing TestScenarioGate for 5m0s with seed 1", "60 schedules checked in", "FAILED: "+countsPassesID, "FAILED: no-panic/")
	assert.Equal(t, 1, strings.Count(result.Output, "idempotence: at quiescence"), result.Output)
	assert.Equal(t, 1, strings.Count(result.Output, "no-panic: panic"), result.Output)
}

func TestTimedSearchPrintsProgressAndUsesFreshSeed(t *testing.T) {
	result := newGateProcess(t.TempDir(), "", "LEVELCHECK_TIME=1h", "LEVELCHECK_RUNS=2").run(t)
	result.requirePass(t)
	assert.Regexp(t, `levelcheck: \w+: 1 schedule \(\d+/s\), 0 faults fired, 0 findings`, result.Output)
	assert.NotContains(t, result.Output, "seed 1)")
}

func TestEmptyShard(t *testing.T) {
	result := newGateProcess(t.TempDir(), "", tenRunsSetting, "LEVELCHECK_SHARD=3/4", "GATE_ACCEPT=x").run(t)
	result.requirePass(t)
	assert.Regexp(t, `0 schedules passed .* shard 3/4`, result.Output)
	assert.Contains(t, result.Output, "accepted, and not seen in this shard: x")

	newGateProcess(t.TempDir(), "idle", tenRunsSetting, "LEVELCHECK_SHARD=3/4").run(t).requireFailure(t, "vacuous")
}

func TestAllInvalidSettingsAreReported(t *testing.T) {
	invalidSettings := []string{"SEED=-1", "RUNS=0", "TIME=10", "SHRINK=soon", "BACKEND=kind", "SHARD=4/4", "WORKERS=many"}
	r := newGateProcess(t.TempDir(), "")
	r.Flags = []string{"-rapid.steps=3", "-rapid.checks=0"}
	r.Env = append(r.Env, "LEVELCHECK_RUN=5", "LEVELCHECK_WORKER=2")
	expected := []string{"unknown environment variable LEVELCHECK_RUN;", "unknown environment variable LEVELCHECK_WORKER;", "-rapid.steps does not apply", "-rapid.checks is 0"}
	for _, setting := range invalidSettings {
		name, value, _ := strings.Cut(setting, "=")
		r.Env, expected = append(r.Env, "LEVELCHECK_"+setting), append(expected, "LEVELCHECK_"+name+` is "`+value+`", and must be`)
	}
	r.run(t).requireFailure(t, expected...)
}

func TestRapidFlags(t *testing.T) {
	r := newGateProcess(t.TempDir(), "")
	r.Flags = []string{"-rapid.seed=7", "-rapid.checks=3", "-rapid.shrinktime=1s"}
	assert.Regexp(t, `3 schedules passed .* seed 7\)`, r.run(t).Output)
}

// newTest2JSONCommand returns a command that runs r as go test -json does, as the arguments of wrapper if it
// is set.
func newTest2JSONCommand(t *testing.T, r testProcess, wrapper ...string) *exec.Cmd {
	r.Flags = []string{"-test.v=test2json"}
	inner := r.newCommand(t)
	wrapper = append(wrapper, "go", "tool", "test2json", "-p", "example")
	command := exec.CommandContext(t.Context(), wrapper[0], append(wrapper[1:], inner.Args...)...)
	command.Dir, command.Env = inner.Dir, inner.Env
	return command
}

var annotationPattern = regexp.MustCompile(`(?m)^\s*::error file=controllers_under_test/widget/status.go,line=\d+,title=levelcheck%3A idempotence in TestScenarioGate::idempotence: at quiescence.*%0Areplay: `)

func TestGitHubAndJSON(t *testing.T) {
	dir := t.TempDir()
	r := newGateProcess(dir, "counts", "GITHUB_ACTIONS=true", "GITHUB_WORKSPACE="+resolvePackagePath(".."), "GITHUB_STEP_SUMMARY=summary.md")
	events, _ := newTest2JSONCommand(t, r).Output() // The events report the failure.
	var output, actions string
	for line := range strings.Lines(string(events)) {
		var event struct{ Action, Test, Output string }
		require.NoError(t, json.Unmarshal([]byte(line), &event))
		if event.Test == r.Test {
			output, actions = output+event.Output, actions+" "+event.Action
		}
	}
	assert.Regexp(t, `^ run( output)+ fail$`, actions)
	assert.Len(t, annotationPattern.FindAllString(output, -1), 1, output)
	assert.Contains(t, readFileTree(t, dir)["summary.md"], "<h3>levelcheck: TestScenarioGate failed: idempotence</h3>\n\n<pre>\nidempotence: at quiescence")

	t.Run("gotestsum", func(t *testing.T) {
		if _, err := exec.LookPath("gotestsum"); err != nil {
			t.Skip("gotestsum is not on PATH")
		}
		printed, _ := newTest2JSONCommand(t, r, "gotestsum", "--format=pkgname", "--junitfile=junit.xml", "--raw-command", "--").Output() // The output reports the failure.
		assert.Regexp(t, annotationPattern, string(printed))
		assert.Contains(t, string(printed), "DONE 1 tests, 1 failure")
		assert.Contains(t, readFileTree(t, dir)["junit.xml"], "a restart changed Widget")
	})
}
