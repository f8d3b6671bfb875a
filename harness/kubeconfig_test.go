package harness_test

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	ctrl "sigs.k8s.io/controller-runtime"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
	"github.com/levelcheck/levelcheck/harness"
)

// mockCluster is a local server in place of the user's cluster. It counts connections, and has a home
// directory whose kubeconfig points to it.
type mockCluster struct {
	home, kubeconfig, port string
	connections            atomic.Int32
}

func newMockCluster(t *testing.T) *mockCluster {
	t.Helper()
	c := &mockCluster{home: t.TempDir()}
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			c.connections.Add(1)
		}
	}
	server.StartTLS()
	t.Cleanup(server.Close)
	_, c.port, _ = net.SplitHostPort(server.Listener.Addr().String())
	c.kubeconfig = filepath.Join(c.home, ".kube", "config")
	require.NoError(t, clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"real": {Server: server.URL, InsecureSkipTLSVerify: true}},
		Contexts:       map[string]*clientcmdapi.Context{"real": {Cluster: "real"}},
		CurrentContext: "real",
	}, c.kubeconfig))
	return c
}

// listConfigSources returns a process for each source of a client configuration. Each clears the other
// sources, so that a broken guard connects to the mock and never to a real cluster.
func (c *mockCluster) listConfigSources(t *testing.T) map[string]testProcess {
	t.Helper()
	isolateEnv := func(env ...string) []string {
		return append([]string{"HOME=" + t.TempDir(), "USERPROFILE=", "KUBECONFIG=", "KUBERNETES_SERVICE_HOST=", "KUBERNETES_MASTER=", "LEVELCHECK_RUNS=4"}, env...)
	}
	return map[string]testProcess{
		"KUBECONFIG": {Env: isolateEnv("KUBECONFIG=" + c.kubeconfig)},
		"home":       {Env: isolateEnv("HOME="+c.home, "USERPROFILE="+c.home)},
		"flag":       {Env: isolateEnv(), Flags: []string{"-kubeconfig", c.kubeconfig}},
		"in cluster": {Env: isolateEnv("KUBERNETES_SERVICE_HOST=127.0.0.1", "KUBERNETES_SERVICE_PORT="+c.port)},
	}
}

// loadRESTConfig calls ctrl.GetConfig. In a Pod that would read the service account's token, so there it
// builds a config with only the address, from the same variables.
func loadRESTConfig() (*rest.Config, error) {
	if host := os.Getenv("KUBERNETES_SERVICE_HOST"); host != "" {
		return &rest.Config{Host: "https://" + net.JoinHostPort(host, os.Getenv("KUBERNETES_SERVICE_PORT")), TLSClientConfig: rest.TLSClientConfig{Insecure: true}}, nil
	}
	return ctrl.GetConfig() // loads the config
}

func newClientset(config *rest.Config, err error) (kubernetes.Interface, error) {
	if err != nil {
		return nil, err
	}
	return kubernetes.NewForConfig(config)
}

// loadedAtInit is a client that is created during package initialization, before any test.
var loadedAtInit, errAtInit = func() (kubernetes.Interface, error) {
	if os.Getenv("LEVELCHECK_TEST_LOAD_AT_INIT") == "" {
		return nil, nil
	}
	return newClientset(loadRESTConfig())
}()

func TestScenarioSeparateClient(t *testing.T) {
	skipUnlessSubprocess(t)
	// check runs a controller that lists ConfigMaps with the result of getClientset, which must return the
	// Widget's children.
	check := func(t *testing.T, getClientset func() (kubernetes.Interface, error)) {
		harness.Check(t, newWidgetConfig(newHookSetup(func(ctx context.Context, _ *widget.Reconciler, w *v1.Widget) error {
			c, err := getClientset()
			if err != nil {
				return err
			}
			list, err := c.CoreV1().ConfigMaps(w.Namespace).List(context.WithoutCancel(ctx), metav1.ListOptions{})
			if err == nil && len(list.Items) > 0 {
				_ = os.WriteFile("listed-children", nil, 0o600) // The outer test asserts that the file exists.
			}
			return err
		})))
	}
	t.Run("with no harness", func(t *testing.T) {
		c, err := newClientset(loadRESTConfig())
		require.NoError(t, err)
		_, _ = c.Discovery().ServerVersion()
	})
	t.Run("created in Reconcile", func(t *testing.T) {
		check(t, func() (kubernetes.Interface, error) { return newClientset(loadRESTConfig()) })
	})
	t.Run("config created before", func(t *testing.T) {
		config, err := loadRESTConfig()
		check(t, func() (kubernetes.Interface, error) { return newClientset(config, err) })
	})
	t.Run("client created before", func(t *testing.T) {
		c, err := newClientset(loadRESTConfig())
		check(t, func() (kubernetes.Interface, error) { return c, err })
	})
	t.Run("client created at init", func(t *testing.T) {
		check(t, func() (kubernetes.Interface, error) { return loadedAtInit, errAtInit })
	})
	t.Run("path resolved before", func(t *testing.T) {
		path := filepath.Join(os.Getenv("HOME"), ".kube", "config")
		check(t, func() (kubernetes.Interface, error) { return newClientset(clientcmd.BuildConfigFromFlags("", path)) }) // loads the path
	})
	t.Run("path loaded before", func(t *testing.T) {
		c, err := newClientset(clientcmd.BuildConfigFromFlags("", filepath.Join(os.Getenv("HOME"), ".kube", "config")))
		require.NoError(t, err)
		check(t, func() (kubernetes.Interface, error) { return c, nil })
	})
}

func (c *mockCluster) run(t *testing.T, configSource, scenario string, env ...string) processResult {
	t.Helper()
	r := c.listConfigSources(t)[configSource]
	r.Test, r.Env = "TestScenarioSeparateClient/"+scenario, append(r.Env, env...)
	return r.run(t)
}

func TestOperatorNeverReachesTheRealCluster(t *testing.T) {
	t.Parallel()
	const workers, inProcess = "LEVELCHECK_WORKERS=1", "LEVELCHECK_WORKERS=0"
	assertRedirected := func(t *testing.T, result processResult) {
		t.Helper()
		result.requirePass(t)
		assert.FileExists(t, filepath.Join(result.Dir, "listed-children"))
	}
	for _, configSource := range []string{"KUBECONFIG", "home", "flag", "in cluster"} {
		t.Run(configSource, func(t *testing.T) {
			t.Parallel()
			c := newMockCluster(t)
			for _, scenario := range []string{"created in Reconcile", "config created before", "client created before"} {
				assertRedirected(t, c.run(t, configSource, scenario, workers))
				switch result := c.run(t, configSource, scenario, inProcess); {
				case configSource == "in cluster":
					result.requireFailure(t, "KUBERNETES_SERVICE_HOST is set")
				case scenario == "created in Reconcile":
					assertRedirected(t, result)
				default:
					result.requireFailure(t, "has loaded a kubeconfig, at "+findMarkedLine(t, "loads the config"))
				}
			}
			require.Zero(t, c.connections.Load())
			c.run(t, configSource, "with no harness")
			assert.Positive(t, c.connections.Load(), "this config source does not point to the mock, so the test is vacuous")
		})
	}
	t.Run("package variables and explicit paths", func(t *testing.T) {
		t.Parallel()
		c := newMockCluster(t)
		assertRedirected(t, c.run(t, "home", "client created at init", workers, "LEVELCHECK_TEST_LOAD_AT_INIT=1"))
		c.run(t, "home", "client created at init", inProcess, "LEVELCHECK_TEST_LOAD_AT_INIT=1").requireFailure(t, "has loaded a kubeconfig")
		for _, mode := range []string{workers, inProcess} {
			c.run(t, "home", "path resolved before", mode).requireFailure(t, findMarkedLine(t, "loads the path"), "names a real cluster")
			c.run(t, "home", "path loaded before", mode).requireFailure(t, "real cluster")
		}
		assert.Zero(t, c.connections.Load())
	})
}
