package harness_test

import (
	"crypto/rand"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	ctrl "sigs.k8s.io/controller-runtime"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
	"github.com/levelcheck/levelcheck/harness"
)

// Run it with go test -fuzz FuzzChaos.
func ExampleFuzz() {
	fuzzChaos := func(f *testing.F) {
		harness.Fuzz(f, harness.Config{
			Scheme:  v1.NewScheme(),
			CRDs:    []string{"../../config/crd/bases"},
			Samples: []string{"../../config/samples"},
			Setup:   func(mgr ctrl.Manager) error { return widget.New(mgr).SetupWithManager(mgr) },
		})
	}
	_ = fuzzChaos
}

func FuzzScenario(f *testing.F) {
	skipUnlessSubprocess(f)
	cfg := newGateConfig()
	setup, ran, random := cfg.Setup, false, rand.Reader
	cfg.Setup = func(mgr ctrl.Manager) error {
		ran = true
		return setup(mgr)
	}
	f.Add([]byte{}, []byte{1})
	harness.Fuzz(f, cfg)
	f.Logf("the operator ran in this process: %t", ran || rand.Reader != random)
}

func newFuzzProcess(dir, controller string) testProcess {
	r := newGateProcess(dir, controller)
	r.Test, r.Flags = "FuzzScenario", []string{"-test.v"}
	return r
}

// addFuzzerFlags adds the flags of go test -fuzz. The binary has no coverage instrumentation, so mutation is
// unguided.
func addFuzzerFlags(t *testing.T, r testProcess, inputs string) testProcess {
	r.Test = ""
	r.Flags = append(r.Flags, "-test.run=^FuzzScenario$", "-test.fuzz=^FuzzScenario$", "-test.fuzztime="+inputs, "-test.parallel=1", "-test.fuzzcachedir="+t.TempDir())
	return r
}

func TestFuzzWithoutFuzzFlag(t *testing.T) {
	result := newFuzzProcess(t.TempDir(), "").run(t)
	require.Zero(t, result.ExitCode, result.Output)
	assert.Equal(t, 17, strings.Count(result.Output, "--- PASS: FuzzScenario/seed#"), "every seed runs, including the short one")
	assert.Contains(t, result.Output, "the operator ran in this process: false")

	debugged := newFuzzProcess(t.TempDir(), "")
	debugged.Env = append(debugged.Env, "LEVELCHECK_WORKERS=0")
	result = debugged.run(t)
	require.Zero(t, result.ExitCode, result.Output)
	assert.Contains(t, result.Output, "the operator ran in this process: true")

	result = newFuzzProcess(t.TempDir(), "counts").run(t)
	result.requireFailure(t, "to 1 and 0", "saved as testdata/levelcheck/FuzzScenario/idempotence.yaml")
	assert.Equal(t, 1, strings.Count(result.Output, "idempotence: at quiescence"))

	newFuzzProcess(t.TempDir(), "idle").run(t).requireFailure(t, "vacuous")
}

func TestFuzzWithFuzzFlag(t *testing.T) {
	result := addFuzzerFlags(t, newFuzzProcess(t.TempDir(), ""), "30x").run(t)
	require.Zero(t, result.ExitCode, result.Output)
	assert.Contains(t, result.Output, "execs: 30 ")
}

func TestFuzzerFindingIsShrunkAndSaved(t *testing.T) {
	// Go's mutator cannot be seeded. About one input in 100 has a blue Widget, and fuzzing stops at the first,
	// so this limit costs no time and is reached with a probability below 1e-30.
	const maxInputs = "10000x"
	for _, testCase := range []struct{ controller, property, origin string }{
		{"counts", "idempotence", "found in the sample schedule"},
		{"panics if blue", "no-panic", `levelcheck: found "no-panic/`},
		{"exits if blue", "no-panic", "fuzzing process hung or terminated unexpectedly: exit status 3"},
	} {
		t.Run(testCase.controller, func(t *testing.T) {
			result := addFuzzerFlags(t, newFuzzProcess(t.TempDir(), testCase.controller), maxInputs).run(t)
			result.requireFailure(t, testCase.property+": ", testCase.origin, "shrunk from", "replay: go test -run '^FuzzScenario$'")
			assert.FileExists(t, filepath.Join(result.Dir, "testdata/levelcheck/FuzzScenario", testCase.property+".yaml"))
		})
	}
}
