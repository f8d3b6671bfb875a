package harness_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
	"github.com/levelcheck/levelcheck/harness"
	"github.com/levelcheck/levelcheck/harness/workload"
	"github.com/levelcheck/levelcheck/properties"
)

func TestResultHasCoverage(t *testing.T) {
	cfg := newWidgetConfig(setUpWidgets)
	cfg.RBAC = []string{filepath.Join(t.TempDir(), "role.yaml")}
	require.NoError(t, os.WriteFile(cfg.RBAC[0], []byte(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: manager}, rules: [
  {apiGroups: [corpus.levelcheck.test], resources: [widgets, widgets/status, widgets/finalizers], verbs: ["*"]},
  {apiGroups: [""], resources: [configmaps], verbs: ["*"]},
  {apiGroups: [networking.k8s.io], resources: [ingresses], verbs: [create, delete]}]}`), 0o600))
	result := harness.New(t, cfg).Search(harness.Search{Seed: 1, Runs: 30})
	require.Empty(t, result.Findings)
	actual := result.Coverage
	assert.Subset(t, actual.EditedFields, []string{"Widget.spec.color", "Widget.spec.replicas"})
	assert.Empty(t, actual.UneditedFields)
	assert.Equal(t, []string{"ConfigMap"}, actual.DriftedChildKinds)
	assert.Contains(t, actual.Conditions["Widget Ready"], "True")
	assert.NotEmpty(t, actual.SiteFaults["create ConfigMap"])
	assert.Equal(t, map[string][]string{"ingresses.networking.k8s.io": {"create", "delete"}}, actual.UnusedVerbs)
	assert.Equal(t, []string{"RBAC grants create on ingresses.networking.k8s.io, and no sample led to one"}, actual.Suggestions)
	assert.Empty(t, actual.UnreadyObjects)
	assert.Empty(t, actual.ReconcileError)
}

func TestPassingShardWritesCoveragePage(t *testing.T) {
	dir := t.TempDir()
	result := newGateProcess(dir, "", tenRunsSetting, "LEVELCHECK_SHARD=0/2", "GITHUB_ACTIONS=true", "GITHUB_STEP_SUMMARY=summary.md").run(t)
	result.requirePass(t)
	const page = "reports/TestScenarioGate/coverage-shard-0.html"
	assert.Contains(t, result.Output, "report: "+filepath.Join(dir, page))
	files := readFileTree(t, dir)
	assert.Contains(t, files[page], "create ConfigMap")
	for _, text := range []string{result.Output, files["summary.md"]} {
		assert.Regexp(t, `coverage: \d+ of \d+ fields edited, \d of 1 child kinds drifted`, text)
	}

	unwritable := newGateProcess(dir, "", "LEVELCHECK_RUNS=1", "LEVELCHECK_REPORTS="+filepath.Join(dir, "summary.md")).run(t)
	unwritable.requirePass(t)
	assert.Contains(t, unwritable.Output, "report: not written: ")
}

// newFailingConfig returns the Config of a controller that writes a condition with a Secret's value as its type, and
// then fails as FAILURE selects. Every finding about that is accepted.
func newFailingConfig() harness.Config {
	failure := os.Getenv("FAILURE")
	err := fmt.Errorf("the variable IMAGE is not set; the token is %s", objectSecret)
	cfg := newWidgetConfig(func(mgr ctrl.Manager) error {
		r := widget.New(mgr)
		return widget.NewBuilder(mgr).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
			if len(w.Status.Conditions) == 0 {
				return r.UpdateStatus(ctx, w, func() { widget.SetCondition(w, objectSecret, metav1.ConditionUnknown, "Started") })
			}
			switch {
			case failure == "terminal":
				return reconcile.TerminalError(err)
			case failure == "panic":
				panic(err)
			case failure == "unless edited" && w.Generation > 1, failure == "temporary" && time.Since(w.CreationTimestamp.Time) > 5*time.Minute:
				return nil
			}
			return err
		}))
	})
	cfg.Objects = []client.Object{&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "object"}, Data: map[string][]byte{"value": []byte(objectSecret)}}}
	cfg.Properties = []properties.Property{properties.Convergence, properties.NoPanic}
	cfg.Accept = map[string]string{"convergence": "known", "no-panic": "known"}
	if failure == "custom workload" {
		cfg.Samples, cfg.Workload = nil, workload.Objects(cfg.Scheme, rapid.Map(rapid.Int32Range(0, 3), func(replicas int32) *v1.Widget {
			return &v1.Widget{ObjectMeta: metav1.ObjectMeta{Namespace: "default"}, Spec: v1.WidgetSpec{Replicas: replicas, Color: "red"}}
		}), workload.Options{})
	}
	return cfg
}

func TestScenarioFailing(t *testing.T) {
	skipUnlessSubprocess(t)
	harness.Check(t, newFailingConfig())
}

func FuzzScenarioFailing(f *testing.F) {
	skipUnlessSubprocess(f)
	harness.Fuzz(f, newFailingConfig())
}

func newFailingProcess(t *testing.T, test, failure string, env ...string) testProcess {
	process := newGateProcess(t.TempDir(), "", append(env, "FAILURE="+failure, "LEVELCHECK_RUNS=2")...)
	process.Test = test
	return process
}

func TestSearchWithoutSuccessfulReconcileIsVacuous(t *testing.T) {
	for name, process := range map[string]testProcess{
		"accepted error":  newFailingProcess(t, "TestScenarioFailing", ""),
		"terminal error":  newFailingProcess(t, "TestScenarioFailing", "terminal"),
		"accepted panic":  newFailingProcess(t, "TestScenarioFailing", "panic"),
		"unless edited":   newFailingProcess(t, "TestScenarioFailing", "unless edited"),
		"custom workload": newFailingProcess(t, "TestScenarioFailing", "custom workload"),
		"empty shard":     newFailingProcess(t, "TestScenarioFailing", "custom workload", "LEVELCHECK_SHARD=1/2"),
		"fuzz":            newFailingProcess(t, "FuzzScenarioFailing", ""),
	} {
		t.Run(name, func(t *testing.T) {
			result := process.run(t)
			result.requireFailure(t, "vacuous: no sample ever reconciles successfully", "the variable IMAGE is not set; the token is ((secret default/object/value))")
			assert.NotContains(t, result.Output, "frobozz")
		})
	}
}

func TestTemporaryErrorIsNotVacuousAndCoverageHasNoSecret(t *testing.T) {
	result := newFailingProcess(t, "TestScenarioFailing", "temporary", "GITHUB_ACTIONS=true", "GITHUB_STEP_SUMMARY=summary.md").run(t)
	result.requirePass(t)
	outputs := readFileTree(t, result.Dir)
	outputs["output"] = result.Output
	require.Len(t, outputs, 3)
	for name, text := range outputs {
		assert.Contains(t, text, "Widget ((secret default/object/value))=Unknown", name)
		assert.NotContains(t, text, "frobozz", name)
	}
}
