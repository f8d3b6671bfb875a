package operator

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/levelcheck/levelcheck/harness/internal/kubeconfig"
	"github.com/levelcheck/levelcheck/harness/internal/stack"
	"github.com/levelcheck/levelcheck/harness/internal/trace"
)

// pluginName is the auth provider in the generated kubeconfig. It routes the requests of an operator that
// loads its own kubeconfig to the cluster under test. An auth provider is the only transport hook that a
// kubeconfig can name.
const pluginName = "levelcheck"

func init() {
	// Registration fails only for a duplicate name.
	_ = rest.RegisterAuthProviderPlugin(pluginName, func(string, map[string]string, rest.AuthProviderConfigPersister) (rest.AuthProvider, error) {
		return authPlugin{}, nil
	})
	kubeconfig.OnReject = func(err error) {
		if p := getCurrentProcess(); p != nil {
			p.reportConfigError("%s: %w", trace.ShortenSource(stack.FindCaller().Source), err)
		}
	}
}

type authPlugin struct{}

func (authPlugin) Login() error { return nil }

func (authPlugin) WrapTransport(inner http.RoundTripper) http.RoundTripper {
	return redirectUpgrade(inner, authPlugin{})
}

func (authPlugin) RoundTrip(request *http.Request) (*http.Response, error) {
	if p := getCurrentProcess(); p != nil {
		return p.host.RoundTrip(request)
	}
	return nil, errNoProcess
}

// WriteKubeconfig writes the generated kubeconfig to .kube/config in the directory home, and returns its path.
func WriteKubeconfig(home string) (string, error) {
	path := filepath.Join(home, clientcmd.RecommendedHomeDir, clientcmd.RecommendedFileName)
	return path, clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{pluginName: {Server: kubeconfig.UnreachableServerURL}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{pluginName: {AuthProvider: &clientcmdapi.AuthProviderConfig{Name: pluginName}}},
		Contexts:       map[string]*clientcmdapi.Context{pluginName: {Cluster: pluginName, AuthInfo: pluginName}},
		CurrentContext: pluginName,
	}, path)
}

// BuildKubeconfigEnv returns the environment variables that restrict a process to the kubeconfig at path.
func BuildKubeconfigEnv(path string) map[string]string {
	return map[string]string{
		clientcmd.RecommendedConfigPathEnvVar: path, kubeconfig.RejectVariable: "1", inClusterVariable: "", "KUBERNETES_MASTER": "",
	}
}

const inClusterVariable = "KUBERNETES_SERVICE_HOST"

// CheckKubeconfigIsolation returns an error if this process may already have loaded the configuration of a
// real cluster. Changing the environment afterwards would not revoke it.
func CheckKubeconfigIsolation() error {
	const risk = "in this mode (a debugger, Go's fuzzer, Windows or LEVELCHECK_WORKERS=0) a client made from it could take the operator to your real cluster"
	if source, loaded := kubeconfig.GetFirstLoad(); loaded {
		return fmt.Errorf("this process has loaded a kubeconfig, at %s, and %s. Make clients in Setup, or run this test with KUBECONFIG=%s",
			trace.ShortenSource(source), risk, os.DevNull)
	}
	if os.Getenv(inClusterVariable) != "" {
		return fmt.Errorf("%s is set, so this process may have loaded an in-cluster configuration, and %s. Run this test with that variable unset", inClusterVariable, risk)
	}
	return nil
}

func redirectKubeconfig(path string) (restore func()) {
	home := filepath.Dir(filepath.Dir(path))
	restoreFuncs := []func(){swapVariable(&clientcmd.RecommendedHomeFile, path), swapEnv("HOME", home), swapEnv("USERPROFILE", home), redirectKubeconfigFlag(path)}
	for name, value := range BuildKubeconfigEnv(path) {
		restoreFuncs = append(restoreFuncs, swapEnv(name, value))
	}
	return joinFuncs(restoreFuncs...)
}
