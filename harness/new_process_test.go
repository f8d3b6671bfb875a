package harness_test

import (
	"context"
	cryptorand "crypto/rand"
	"encoding/base64"
	"os"
	"strconv"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
	"github.com/levelcheck/levelcheck/harness"
	"github.com/levelcheck/levelcheck/properties"
)

// passwordByUID is the state that only a new process loses.
var passwordByUID sync.Map

const generatedPasswordPrefix = "GeneratedPassword"

// newPackageStateConfig configures a controller that keeps each Widget's password in a Secret. Its source of
// truth is passwordByUID or, if IS_FIXED is set, the Secret.
func newPackageStateConfig() harness.Config {
	cfg := newWidgetConfig(func(mgr ctrl.Manager) error {
		return widget.NewBuilder(mgr).Owns(&corev1.Secret{}).Complete(widget.New(mgr).ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
			child := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: w.Namespace, Name: w.Name + "-password"}}
			_, err := controllerutil.CreateOrUpdate(ctx, mgr.GetClient(), child, func() error {
				if child.Data == nil || os.Getenv("IS_FIXED") == "" {
					password, _ := passwordByUID.LoadOrStore(w.UID, generatedPasswordPrefix+cryptorand.Text())
					child.Data = map[string][]byte{"password": []byte(password.(string))}
				}
				return controllerutil.SetControllerReference(w, child, mgr.GetScheme())
			})
			return err
		}))
	})
	cfg.Properties = []properties.Property{properties.NoPanic, properties.Idempotence}
	if id := os.Getenv("ACCEPTED_ID"); id != "" {
		cfg.Accept = map[string]string{id: "known bug"}
	}
	return cfg
}

func TestScenarioPackageState(t *testing.T) {
	skipUnlessSubprocess(t)
	harness.Check(t, newPackageStateConfig())
}

func FuzzScenarioPackageState(f *testing.F) {
	skipUnlessSubprocess(f)
	harness.Fuzz(f, newPackageStateConfig())
}

func TestFuzzAndTimedSearchRestartInNewProcess(t *testing.T) {
	for name, setting := range map[string]string{"FuzzScenarioPackageState": "LEVELCHECK_WORKERS=1", "TestScenarioPackageState": "LEVELCHECK_TIME=1ns"} {
		process := testProcess{Test: name, Dir: t.TempDir(), Env: []string{setting, "LEVELCHECK_REPORTS=reports"}}
		process.run(t).requireFailure(t, "only after a restart in a new process", "found in the sample schedule")
	}
}

func TestRestartInNewProcessLosesPackageState(t *testing.T) {
	const id = "idempotence/Secret.data.password/{owner}-password"
	directory := t.TempDir()
	runScenario := func(env ...string) processResult {
		env = append(env, "LEVELCHECK_RUNS=1", "LEVELCHECK_WORKERS=1", "LEVELCHECK_REPORTS=reports")
		return testProcess{Test: "TestScenarioPackageState", Dir: directory, Env: env}.run(t)
	}
	expectedTexts := []string{"only after a restart in a new process", "user create Widget", "operator update Secret", strconv.Quote(id), "reproduced 10 of 10"}
	found := runScenario()
	found.requireFailure(t, append(expectedTexts, "found in the sample schedule", "to 1 and 0;")...)
	outputs := readFileTree(t, directory)
	outputs["standard output"] = found.Output
	for name, text := range outputs {
		assert.NotContains(t, text, generatedPasswordPrefix, name)
		assert.NotContains(t, text, base64.StdEncoding.EncodeToString([]byte(generatedPasswordPrefix[:15])), name)
	}

	replayed := runScenario()
	replayed.requireFailure(t, expectedTexts...)
	assert.NotContains(t, replayed.Output, "found in", "the saved file fails first")

	accepted := runScenario("ACCEPTED_ID=idempotence/Secret")
	accepted.requirePass(t)
	assert.Contains(t, accepted.Output, "matched: "+id)

	fixed := runScenario("IS_FIXED=1", "ACCEPTED_ID=idempotence/Secret")
	fixed.requirePass(t)
	assert.Contains(t, fixed.Output, "no longer occurs: idempotence/Secret")
}
