package harness_test

import (
	"bufio"
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	flowcontrolv1 "k8s.io/api/flowcontrol/v1"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"pgregory.net/rapid"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/mutants"
	"github.com/levelcheck/levelcheck/harness"
	"github.com/levelcheck/levelcheck/harness/schedule"
	"github.com/levelcheck/levelcheck/internal/controlplane"
)

const envtestSetting = "LEVELCHECK_BACKEND=envtest"

func useEnvtest(t *testing.T) {
	controlplane.Require(t)
	t.Setenv("LEVELCHECK_BACKEND", "envtest")
	t.Setenv("LEVELCHECK_WORKERS", "1")
}

func newCreateSchedule() schedule.Schedule {
	target := schedule.Target{APIVersion: v1.GroupVersion.String(), Kind: "Widget", Namespace: "default", Name: "a"}
	return schedule.Schedule{Actions: []schedule.Action{{ID: 1, Do: schedule.Create, Target: target, Body: map[string]any{"spec": map[string]any{"replicas": 1, "color": "red"}}}}}
}

var packageLevelChannel = make(chan struct{})

// addNonDurableWait adds a runnable that blocks on a channel from outside the bubble, which stops a virtual
// clock.
func addNonDurableWait(setup func(ctrl.Manager) error) func(ctrl.Manager) error {
	return func(mgr ctrl.Manager) error {
		return errors.Join(setup(mgr), mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
			select {
			case <-packageLevelChannel:
			case <-ctx.Done():
			}
			return nil
		})))
	}
}

func TestEnvtestFallsBackToRealClock(t *testing.T) {
	useEnvtest(t)
	t.Run("correct", func(t *testing.T) {
		cfg := newWidgetConfig(addNonDurableWait(setUpWidgets))
		cfg.Workload = rapid.Just(newCreateSchedule().Actions)
		result := harness.New(t, cfg).Search(harness.Search{Seed: 1, Runs: 4})
		assert.Empty(t, result.Findings)
		assert.Equal(t, 4, result.ScheduleCount)
		assert.NotEmpty(t, result.FiredFaults)
		assert.True(t, result.OperatorWrote)
	})
	t.Run("buggy", func(t *testing.T) {
		cfg := newWidgetConfig(addNonDurableWait(func(mgr ctrl.Manager) error { return mutants.CountsPasses(mgr, mutants.Buggy) }))
		finding := harness.New(t, cfg).Replay(newCreateSchedule())
		require.NotNil(t, finding)
		assert.Equal(t, "idempotence", finding.Property)
	})
}

const mutatingWebhookManifest = `
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: mutating-webhook-configuration}
webhooks:
- name: mwidget.levelcheck.test
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig: {service: {name: webhook-service, namespace: system, path: /mutate-corpus-levelcheck-test-v1-widget}}
  rules: [{apiGroups: [corpus.levelcheck.test], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [widgets]}]
`

// phaseAnnotator annotates a Widget with its namespace's phase, which it reads through the manager's cache.
type phaseAnnotator struct{ client.Reader }

func (l phaseAnnotator) Default(ctx context.Context, w *v1.Widget) error {
	var namespace corev1.Namespace
	err := l.Get(ctx, client.ObjectKey{Name: w.Namespace}, &namespace)
	w.Annotations = map[string]string{"phase": string(namespace.Status.Phase)}
	return err
}

func TestWebhooksOnEnvtest(t *testing.T) {
	useEnvtest(t)
	cfg := newWidgetConfig(func(mgr ctrl.Manager) error {
		return errors.Join(setUpWidgets(mgr), ctrl.NewWebhookManagedBy(mgr, &v1.Widget{}).WithDefaulter(phaseAnnotator{mgr.GetClient()}).Complete())
	})
	cfg.Webhooks = []string{filepath.Join(t.TempDir(), "manifests.yaml")}
	require.NoError(t, os.WriteFile(cfg.Webhooks[0], []byte(mutatingWebhookManifest), 0o600))
	cfg.Goal = func(ctx context.Context, c client.Reader) error {
		var w v1.Widget
		if err := c.Get(ctx, client.ObjectKey{Namespace: "default", Name: "a"}, &w); err != nil || w.Annotations["phase"] == "Active" {
			return err
		}
		return errors.New("the webhook has not annotated the Widget")
	}
	assert.Nil(t, harness.New(t, cfg).Replay(newCreateSchedule()))
}

func TestEnvtestScenario(t *testing.T) {
	skipUnlessSubprocess(t)
	t.Run("correct", func(t *testing.T) { harness.Check(t, newWidgetConfig(setUpWidgets)) })
	t.Run("buggy", func(t *testing.T) {
		harness.Check(t, newWidgetConfig(func(mgr ctrl.Manager) error { return mutants.CountsPasses(mgr, mutants.Buggy) }))
	})
	t.Run("buggy-in-simulation", func(t *testing.T) {
		harness.Check(t, newWidgetConfig(func(mgr ctrl.Manager) error {
			// Only kube-apiserver creates the FlowSchema "exempt".
			err := mgr.GetAPIReader().Get(context.Background(), client.ObjectKey{Name: "exempt"}, &flowcontrolv1.FlowSchema{})
			return mutants.CountsPasses(mgr, err == nil)
		}))
	})
	t.Run("prints-and-blocks", func(t *testing.T) {
		harness.New(t, newWidgetConfig(setUpWidgets)).Replay(newCreateSchedule())
		_, _ = os.Stdout.WriteString("running\n")
		<-neverClosed
	})
}

func TestReportIncludesEnvtestResult(t *testing.T) {
	controlplane.Require(t)
	findThenConfirm := func(t *testing.T, name string) processResult {
		first := testProcess{Test: "TestEnvtestScenario/" + name, Env: []string{"LEVELCHECK_RUNS=2"}}
		found := first.run(t)
		require.Equal(t, 1, found.ExitCode, found.Output)
		assert.Contains(t, found.Output, "confirm on a real API server: "+envtestSetting+" go test ")
		return testProcess{Test: first.Test, Dir: found.Dir, Env: append(first.Env, envtestSetting)}.run(t)
	}
	t.Run("confirmed", func(t *testing.T) {
		actual := findThenConfirm(t, "buggy")
		assert.Equal(t, 1, actual.ExitCode)
		assert.Regexp(t, `\bconfirmed on a real kube-apiserver v1\.\d+`, actual.Output)
		assert.NotContains(t, actual.Output, "passes in simulation")
	})
	t.Run("not confirmed", func(t *testing.T) {
		actual := findThenConfirm(t, "buggy-in-simulation")
		assert.Equal(t, 0, actual.ExitCode, actual.Output)
		assert.Regexp(t, `NOT confirmed: .*idempotence.*\.yaml passes on a real kube-apiserver .*, and fails in simulation`, actual.Output)
	})
}

func TestEnvtestUsesNoExistingCluster(t *testing.T) {
	controlplane.Require(t)
	var requests atomic.Int32
	existing := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	defer existing.Close()
	kubeconfig := filepath.Join(t.TempDir(), "config")
	require.NoError(t, clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters: map[string]*clientcmdapi.Cluster{"c": {Server: existing.URL}},
		Contexts: map[string]*clientcmdapi.Context{"c": {Cluster: "c"}}, CurrentContext: "c",
	}, kubeconfig))

	actual := testProcess{Test: "TestEnvtestScenario/correct", Env: []string{envtestSetting, "LEVELCHECK_RUNS=2", "USE_EXISTING_CLUSTER=true", "KUBECONFIG=" + kubeconfig}}.run(t)
	assert.Equal(t, 0, actual.ExitCode, actual.Output)
	assert.Contains(t, actual.Output, "on a real kube-apiserver")
	assert.Zero(t, requests.Load())
}

func TestEnvtestCleansUpAfterInterrupt(t *testing.T) {
	controlplane.Require(t)
	tempDirectory := t.TempDir()
	countProcesses := func() int {
		processes, err := exec.Command("ps", "-A", "-ww", "-o", "args").Output()
		require.NoError(t, err)
		return strings.Count(string(processes), tempDirectory)
	}
	command := testProcess{Test: "TestEnvtestScenario/prints-and-blocks", Env: []string{envtestSetting, "TMPDIR=" + tempDirectory}}.newCommand(t)
	output, err := command.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, command.Start())
	line, _ := bufio.NewReader(output).ReadString('\n')
	require.Equal(t, "running\n", line)
	require.NotZero(t, countProcesses())

	require.NoError(t, command.Process.Signal(os.Interrupt))
	require.Error(t, command.Wait())
	require.EventuallyWithT(t, func(t *assert.CollectT) { assert.Zero(t, countProcesses()) }, 30*time.Second, 100*time.Millisecond)
	leftoverPaths, _ := filepath.Glob(filepath.Join(tempDirectory, "[el]*"))
	assert.Empty(t, leftoverPaths, "temporary directories of envtest and levelcheck")
}

func TestEnvtestWithoutBinaries(t *testing.T) {
	env := []string{envtestSetting, "KUBEBUILDER_ASSETS=" + t.TempDir(), "TEST_ASSET_KUBE_APISERVER="}
	actual := testProcess{Test: "TestEnvtestScenario/correct", Env: env}.run(t)
	assert.Equal(t, 1, actual.ExitCode)
	assert.Regexp(t, `no kube-apiserver at .*KUBEBUILDER_ASSETS.*setup-envtest`, actual.Output)
}
