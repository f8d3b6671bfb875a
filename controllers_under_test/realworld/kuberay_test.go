package realworld

import (
	"testing"

	rayv1 "github.com/ray-project/kuberay/ray-operator/apis/ray/v1"
	"github.com/ray-project/kuberay/ray-operator/controllers/ray"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/levelcheck/levelcheck/controllers_under_test/thirdparty"
	"github.com/levelcheck/levelcheck/harness"
)

func TestKubeRay(t *testing.T) {
	harness.Check(t, harness.Config{
		Scheme:  thirdparty.NewScheme(t, rayv1.AddToScheme),
		CRDs:    thirdparty.FindInModule(t, "github.com/ray-project/kuberay/ray-operator", "config/crd/bases/ray.io_rayclusters.yaml"),
		Samples: []string{"testdata/kuberay"},
		Setup: func(mgr ctrl.Manager) error {
			return ray.NewReconciler(mgr, ray.RayClusterReconcilerOptions{}).SetupWithManager(mgr, 1)
		},
		RBAC: thirdparty.FindInModule(t, "github.com/ray-project/kuberay/ray-operator", "config/rbac"),
		// Running Pods keep their template, unless spec.upgradeStrategy is Recreate.
		Ignore: []string{"history-independence/Pod.metadata", "history-independence/Pod.spec"},
		// docs/real-operators.md explains each.
		Accept: map[string]string{
			"no-excess/Pod":                                              "its expectations expire after 30 s, and it creates the Pod again",
			"convergence/RayCluster.errors/returned":                     "a duplicate head Pod is never deleted",
			"convergence/RayCluster.errors/create-Service-AlreadyExists": "it finds the head Service only by its labels",
			"same-end-state/Pod":                                         "it reports Suspended when its cache has no Pod, and then deletes none",

			"same-end-state/Pod.metadata.labels.ray.io/worker-group-replica-index": "it derives a worker's index from the cached Pods of a deleted cluster",
			"history-independence/Pod/{owner}-*-worker-*":                          "it never deletes the Pods of a removed worker group",
			"history-independence/Service":                                         "it never updates the head Service",
			"history-independence/Ingress/{owner}-head-ingress":                    "it keeps the Ingress after enableIngress is turned off",
			"history-independence/Role/{owner}":                                    "it keeps the autoscaler's permissions after enableInTreeAutoscaling is turned off",
			"history-independence/RoleBinding/{owner}":                             "the same",
			"history-independence/ServiceAccount/{owner}":                          "the same",
			"observed-generation/RayCluster.lag":                                   "it skips a status update that changes only observedGeneration",
		},
	})
}
