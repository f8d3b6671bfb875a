// Package kubeconfig intercepts every kubeconfig file that client-go loads in this process, and can reject
// those that name a real cluster.
//
// It imports no package that clientcmd does not, apart from package stack, and its import path sorts earlier.
// Go therefore initializes it first, so it also intercepts loads in package-level variable initializers.
package kubeconfig

import (
	"errors"
	"os"
	"sync/atomic"

	k8sruntime "k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/tools/clientcmd/api/latest"

	"github.com/levelcheck/levelcheck/harness/internal/stack"
)

const (
	// UnreachableServerURL is the only permitted server address. No server can listen on port 0.
	UnreachableServerURL = "https://127.0.0.1:0"
	// RejectVariable is the environment variable that, if set, makes loading fail for any other server address.
	RejectVariable = "LEVELCHECK_NO_REAL_CLUSTER"
)

var errRealCluster = errors.New("this loads a kubeconfig file that names a real cluster, which an operator under test must not reach; use the manager's config, or ctrl.GetConfig()")

// OnReject is called for each rejected file, on the loading goroutine. Set it only in an init function.
var OnReject = func(error) {}

var firstLoad atomic.Pointer[string]

// GetFirstLoad returns the source location of the first permitted load of a real cluster's kubeconfig.
func GetFirstLoad() (source string, loaded bool) {
	if first := firstLoad.Load(); first != nil {
		return *first, true
	}
	return "", false
}

func init() { latest.Codec = guardCodec{latest.Codec} }

type guardCodec struct{ k8sruntime.Codec }

func (c guardCodec) Decode(data []byte, defaults *schema.GroupVersionKind, into k8sruntime.Object) (k8sruntime.Object, *schema.GroupVersionKind, error) {
	decoded, kind, err := c.Codec.Decode(data, defaults, into)
	if config, ok := decoded.(*api.Config); !ok || !hasRealCluster(config) {
		return decoded, kind, err
	}
	switch {
	case !stack.IsCalledFrom("k8s.io/client-go/tools/clientcmd.LoadFromFile"):
		// A kubeconfig that is not read from a file, such as one in a Secret, is the operator's data.
	case os.Getenv(RejectVariable) != "":
		OnReject(errRealCluster)
		return nil, nil, errors.New("levelcheck: " + errRealCluster.Error())
	default:
		firstLoad.CompareAndSwap(nil, new(stack.FindCaller().Source))
	}
	return decoded, kind, err
}

func hasRealCluster(config *api.Config) bool {
	for _, cluster := range config.Clusters {
		if cluster != nil && cluster.Server != UnreachableServerURL {
			return true
		}
	}
	return false
}
