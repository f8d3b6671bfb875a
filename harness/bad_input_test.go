package harness_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"net"
	"syscall"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/remotecommand"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
	"github.com/levelcheck/levelcheck/faults"
	"github.com/levelcheck/levelcheck/harness"
	"github.com/levelcheck/levelcheck/models/network"
	"github.com/levelcheck/levelcheck/properties"
)

// writeTempFile writes text to a temporary file, and returns its path as a list for Config.
func writeTempFile(t *testing.T, name, text string) []string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return []string{path}
}

const widgetHeader = "apiVersion: corpus.levelcheck.test/v1\nkind: Widget\n"

// newClientsetSetup returns the Setup of a controller that runs call with a clientset in each reconcile.
func newClientsetSetup(call func(context.Context, *rest.Config, kubernetes.Interface) error) func(ctrl.Manager) error {
	return func(mgr ctrl.Manager) error {
		clientset, err := kubernetes.NewForConfig(mgr.GetConfig())
		return errors.Join(err, newHookSetup(func(ctx context.Context, _ *widget.Reconciler, _ *v1.Widget) error {
			return call(ctx, mgr.GetConfig(), clientset)
		})(mgr))
	}
}

func newExecSetup(newExecutor func(*rest.Config, *rest.Request) (remotecommand.Executor, error)) func(ctrl.Manager) error {
	return newClientsetSetup(func(ctx context.Context, config *rest.Config, c kubernetes.Interface) error {
		executor, err := newExecutor(config, c.CoreV1().RESTClient().Post().Namespace("default").Resource("pods").Name("a").SubResource("exec"))
		if err != nil {
			return err
		}
		return executor.StreamWithContext(ctx, remotecommand.StreamOptions{Stdout: io.Discard})
	})
}

func waitForCancellation(ctx context.Context, _ *rest.Config) error {
	<-ctx.Done()
	return nil
}

// invalidConfigCases lists changes that make a valid Config invalid, and the expected error texts.
var invalidConfigCases = map[string]struct {
	invalidateConfig func(*testing.T, *harness.Config)
	expectedTexts    []string
}{
	"missing CRDs":    {expectedTexts: []string{"Config.CRDs: config/crd does not exist"}, invalidateConfig: func(_ *testing.T, c *harness.Config) { c.CRDs = []string{"config/crd"} }},
	"missing samples": {expectedTexts: []string{"Config.Samples: a.yaml does not exist"}, invalidateConfig: func(_ *testing.T, c *harness.Config) { c.Samples = []string{"a.yaml"} }},
	"no CRDs":         {expectedTexts: []string{"widget.yaml: no CRD in Config.CRDs serves Widget"}, invalidateConfig: func(_ *testing.T, c *harness.Config) { c.CRDs = nil }},
	"misspelled kind": {expectedTexts: []string{"a.yaml: no CRD in Config.CRDs serves WIDGET", "the nearest match is Widget in "}, invalidateConfig: func(t *testing.T, c *harness.Config) {
		c.Samples = writeTempFile(t, "a.yaml", strings.Replace(widgetHeader, "Widget", "WIDGET", 1)+"metadata: {name: a}")
	}},
	"no samples": {expectedTexts: []string{"Config.Samples is empty"}, invalidateConfig: func(_ *testing.T, c *harness.Config) { c.Samples = nil }},
	"rejected sample": {expectedTexts: []string{"big.yaml: the cluster rejects it", "spec.replicas"}, invalidateConfig: func(t *testing.T, c *harness.Config) {
		c.Samples = writeTempFile(t, "big.yaml", widgetHeader+"metadata: {name: a}\nspec: {replicas: 99, color: red}")
	}},
	"typo in a sample": {expectedTexts: []string{"a.yaml: the CRD has no field spec.colour"}, invalidateConfig: func(t *testing.T, c *harness.Config) {
		c.Samples = writeTempFile(t, "a.yaml", widgetHeader+"metadata: {name: a}\nspec: {replicas: 1, color: red, colour: blue}")
	}},
	"nameless sample": {expectedTexts: []string{"a.yaml: metadata.name is missing"}, invalidateConfig: func(t *testing.T, c *harness.Config) {
		c.Samples = writeTempFile(t, "a.yaml", widgetHeader+"spec: {replicas: 1, color: red}")
	}},
	"rejected fixture": {expectedTexts: []string{"secret.yaml: the cluster rejects it", "metadata.name"}, invalidateConfig: func(t *testing.T, c *harness.Config) {
		c.Samples = append(c.Samples, writeTempFile(t, "secret.yaml", "apiVersion: v1\nkind: Secret\nmetadata: {name: Not_Valid}")...)
	}},
	"Helm template": {expectedTexts: []string{"a.yaml is an unrendered Helm template"}, invalidateConfig: func(t *testing.T, c *harness.Config) {
		c.Samples = writeTempFile(t, "a.yaml", widgetHeader+"metadata:\n  name: {{ .Release.Name }}\n{{- if .Values.x }}\n")
	}},
	"primary kind not in the scheme": {expectedTexts: []string{"v1.Widget", "add the kind to Config.Scheme"}, invalidateConfig: func(_ *testing.T, c *harness.Config) { c.Scheme = clientgoscheme.Scheme }},
	"owned kind not in the scheme": {expectedTexts: []string{"v1.ConfigMap", "add the kind to Config.Scheme"}, invalidateConfig: func(t *testing.T, c *harness.Config) {
		c.Scheme = runtime.NewScheme()
		require.NoError(t, v1.AddToScheme(c.Scheme))
	}},
	"written kind not in the scheme": {expectedTexts: []string{"v1.ConfigMap", "add the kind to Config.Scheme"}, invalidateConfig: func(t *testing.T, c *harness.Config) {
		c.Scheme = runtime.NewScheme()
		require.NoError(t, v1.AddToScheme(c.Scheme))
		c.Setup = func(mgr ctrl.Manager) error {
			return ctrl.NewControllerManagedBy(mgr).For(&v1.Widget{}).Complete(widget.New(mgr))
		}
	}},
	"watched kind with no CRD": {expectedTexts: []string{"Widget", "add its CRD to Config.CRDs"}, invalidateConfig: func(t *testing.T, c *harness.Config) {
		c.CRDs, c.Samples = nil, writeTempFile(t, "a.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}")
	}},
	"failing Setup": {expectedTexts: []string{"Setup failed: no license"}, invalidateConfig: func(_ *testing.T, c *harness.Config) {
		c.Setup = func(ctrl.Manager) error { return errors.New("no license") }
	}},
	"panicking Setup": {expectedTexts: []string{"Setup failed at", "bad_input_test.go:", "panic: no license"}, invalidateConfig: func(_ *testing.T, c *harness.Config) {
		c.Setup = func(ctrl.Manager) error { panic("no license") }
	}},
	"Setup that starts the manager": {expectedTexts: []string{"Setup does not return", "bad_input_test.go:"}, invalidateConfig: func(_ *testing.T, c *harness.Config) {
		c.Setup = func(mgr ctrl.Manager) error { return mgr.Start(context.Background()) }
	}},
	"assertion in Reconcile": {expectedTexts: []string{"has failed the test", "assertion in user code"}, invalidateConfig: func(t *testing.T, c *harness.Config) {
		c.Setup = newCallbackSetup(func() { t.Error("assertion in user code") })
	}},
	"assertion in Goal": {expectedTexts: []string{"has failed the test", "assertion in user code"}, invalidateConfig: func(t *testing.T, c *harness.Config) {
		c.Goal = func(context.Context, client.Reader) error { t.Fatal("assertion in user code"); return nil }
	}},
	"vacuous": {expectedTexts: []string{"the test is vacuous"}, invalidateConfig: func(_ *testing.T, c *harness.Config) { c.Setup = func(ctrl.Manager) error { return nil } }},
	"logs": {expectedTexts: []string{"reads the log of Pod default/a", "add n.HandleLogs("}, invalidateConfig: func(_ *testing.T, c *harness.Config) {
		c.Setup = newClientsetSetup(func(ctx context.Context, _ *rest.Config, c kubernetes.Interface) error {
			return c.CoreV1().Pods("default").GetLogs("a", &corev1.PodLogOptions{}).Do(ctx).Error()
		})
	}},
	"exec with SPDY": {expectedTexts: []string{"add n.HandleExec("}, invalidateConfig: func(_ *testing.T, c *harness.Config) {
		c.Setup = newExecSetup(func(config *rest.Config, r *rest.Request) (remotecommand.Executor, error) {
			return remotecommand.NewSPDYExecutor(config, http.MethodPost, r.URL())
		})
	}},
	"exec with WebSocket": {expectedTexts: []string{"add n.HandleExec("}, invalidateConfig: func(_ *testing.T, c *harness.Config) {
		c.Setup = newExecSetup(func(config *rest.Config, r *rest.Request) (remotecommand.Executor, error) {
			return remotecommand.NewWebSocketExecutor(config, http.MethodGet, r.URL().String())
		})
	}},

	"HTTP without a handler": {expectedTexts: []string{`add n.HandleHTTP("api.example.invalid:443", ...)`}, invalidateConfig: func(_ *testing.T, c *harness.Config) {
		c.Setup = newHookSetup(func(ctx context.Context, _ *widget.Reconciler, _ *v1.Widget) error {
			_, _ = sendRequest(ctx, http.DefaultClient, http.MethodGet, "https://api.example.invalid/v1", "") // The test fails although the operator tolerates the error.
			return nil
		})
	}},
	"invalid handler address": {expectedTexts: []string{`Config.Network: the address "http://a/b" is invalid`}, invalidateConfig: func(_ *testing.T, c *harness.Config) {
		c.Network = func(n *network.Handlers) { n.HandleHTTP("http://a/b", http.NotFound) }
		c.Setup = newServerSetup(callPodOverHTTP)
	}},
	"handler panics": {expectedTexts: []string{"a handler of Config.Network panicked: handler bug at bad_input_test.go:"}, invalidateConfig: func(_ *testing.T, c *harness.Config) {
		c.Network = func(n *network.Handlers) {
			n.HandleHTTP(":8000", func(http.ResponseWriter, *http.Request) { panic("handler bug") })
		}
		c.Setup = newServerSetup(callPodOverHTTP)
	}},
	"own dialer": {expectedTexts: []string{"a simulated Pod or Service, with its own dialer", "harness.Dial"}, invalidateConfig: func(_ *testing.T, c *harness.Config) {
		c.Setup = newServerSetup(func(ctx context.Context, _ *rest.Config, pod *corev1.Pod, color string) (string, error) {
			// Control keeps the socket from connecting, whatever the harness does.
			dialer := &net.Dialer{Control: func(string, string, syscall.RawConn) error { return errors.ErrUnsupported }}
			return sendRequest(ctx, &http.Client{Transport: &http.Transport{DialContext: dialer.DialContext}}, http.MethodPost, "http://"+pod.Status.PodIP+":8000/color", color)
		})
	}},
	"duplicate controller names": {expectedTexts: []string{"controller with name widget already exists"}, invalidateConfig: func(_ *testing.T, c *harness.Config) {
		c.Setup = func(mgr ctrl.Manager) error { return errors.Join(setUpWidgets(mgr), setUpWidgets(mgr)) }
	}},

	"no Setup": {expectedTexts: []string{"Config.Setup is nil"}, invalidateConfig: func(_ *testing.T, c *harness.Config) { c.Setup = nil }},
	"Options with no Setup": {expectedTexts: []string{"Config.Options is for Config.Setup"}, invalidateConfig: func(_ *testing.T, c *harness.Config) {
		c.Setup, c.Operators, c.Options = nil, []harness.Operator{{Run: waitForCancellation}}, func() ctrl.Options { return ctrl.Options{} }
	}},
	"empty operator": {expectedTexts: []string{`operator "b" needs either Setup or Run`}, invalidateConfig: func(_ *testing.T, c *harness.Config) { c.Operators = []harness.Operator{{Name: "b"}} }},
	"duplicate operator names": {expectedTexts: []string{`two operators are named "b"`}, invalidateConfig: func(_ *testing.T, c *harness.Config) {
		c.Operators = []harness.Operator{{Name: "b", Run: waitForCancellation}, {Name: "b", Run: waitForCancellation}}
	}},
	"negative Runs":   {expectedTexts: []string{"Config.Runs is negative"}, invalidateConfig: func(_ *testing.T, c *harness.Config) { c.Runs = -1 }},
	"negative Within": {expectedTexts: []string{"Config.Within is negative"}, invalidateConfig: func(_ *testing.T, c *harness.Config) { c.Within = -1 }},
	"nil object":      {expectedTexts: []string{"Config.Objects[0] is nil"}, invalidateConfig: func(_ *testing.T, c *harness.Config) { c.Objects = []client.Object{nil} }},
	"nil invariant": {expectedTexts: []string{"Config.Invariants has an entry that is nil"}, invalidateConfig: func(_ *testing.T, c *harness.Config) {
		c.Invariants = append(c.Invariants, nil)
	}},
	"no properties":  {expectedTexts: []string{"Config.Properties is empty"}, invalidateConfig: func(_ *testing.T, c *harness.Config) { c.Properties = []properties.Property{} }},
	"empty fault":    {expectedTexts: []string{"Config.Faults[0] needs a Name"}, invalidateConfig: func(_ *testing.T, c *harness.Config) { c.Faults = []faults.Kind{{}} }},
	"typo in Strict": {expectedTexts: []string{`Config.Strict names "no-exess"`}, invalidateConfig: func(_ *testing.T, c *harness.Config) { c.Strict = []string{"no-exess"} }},
	"typo in Ignore": {expectedTexts: []string{`Config.Ignore has "Widget.status.fase", but Widget.status has no field "fase"`, "phase"}, invalidateConfig: func(_ *testing.T, c *harness.Config) {
		c.Ignore = []string{"Widget.status.fase"}
	}},
	"Accept without a reason": {expectedTexts: []string{"needs a reason"}, invalidateConfig: func(_ *testing.T, c *harness.Config) { c.Accept = map[string]string{"no-leak/Pod": ""} }},
	"Accept of an inconclusive run": {expectedTexts: []string{"an inconclusive run cannot be accepted"}, invalidateConfig: func(_ *testing.T, c *harness.Config) {
		c.Accept = map[string]string{"inconclusive/outside": "it is slow"}
	}},
	"sample that a webhook rejects": {expectedTexts: []string{"widget.yaml: the cluster rejects it", "forbidden color red"}, invalidateConfig: func(t *testing.T, c *harness.Config) {
		*c = newPolicyConfig(t, "red")
	}},
	"webhooks with no configuration": {expectedTexts: []string{"/validate-corpus-levelcheck-test-v1-widget", "would never be called"}, invalidateConfig: func(t *testing.T, c *harness.Config) {
		*c = newPolicyConfig(t, "blue")
		c.Webhooks = nil
	}},
	"configuration with no webhooks": {expectedTexts: []string{"Setup registers no webhook"}, invalidateConfig: func(t *testing.T, c *harness.Config) { c.Webhooks = writeWebhookManifests(t) }},
	"missing webhooks":               {expectedTexts: []string{"Config.Webhooks: config/webhook does not exist"}, invalidateConfig: func(_ *testing.T, c *harness.Config) { c.Webhooks = []string{"config/webhook"} }},
}

func TestScenarioInvalidConfig(t *testing.T) {
	skipUnlessSubprocess(t)
	for name, testCase := range invalidConfigCases {
		t.Run(name, func(t *testing.T) {
			c := newWidgetConfig(setUpWidgets)
			testCase.invalidateConfig(t, &c)
			harness.Check(t, c)
		})
	}
}

func TestInvalidConfigGivesOneError(t *testing.T) {
	t.Parallel()
	for name, testCase := range invalidConfigCases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			result := testProcess{Test: "TestScenarioInvalidConfig/" + name, Env: shortSearchEnv}.run(t)
			result.requireFailure(t, testCase.expectedTexts...)
			assert.Equal(t, 1, strings.Count(result.Output, "levelcheck: "), result.Output)
			assert.NoDirExists(t, filepath.Join(result.Dir, "testdata"), "an invalid Config must not save a counterexample")
		})
	}
}
