package main

// subject is a set of packages to mutate.
type subject struct {
	name string
	// module is the path of a third-party module. It is empty for levelcheck's own controllers.
	module   string
	packages []string
	// test calls harness.Check. If it ends with "/", each of its subtests does.
	test string
}

// suite is a package of tests. Its subjects share one instrumented test binary.
type suite struct {
	name string
	// moduleDirectory and testDirectory are relative to the root of the checkout.
	moduleDirectory, testDirectory string
	subjects                       []subject
}

const (
	kubeRay      = "github.com/ray-project/kuberay/ray-operator"
	jobSet       = "sigs.k8s.io/jobset"
	trustManager = "github.com/cert-manager/trust-manager"
)

var suites = []suite{
	{"own", ".", "controllers_under_test", []subject{
		{"widget", "", []string{"./widget"}, "TestDefaultGate/"},
		{"replicaset", "", []string{"./replicaset"}, "TestDefaultGate/replicaset"},
		{"correct", "", []string{"./correct"}, "TestDefaultGate/"},
	}},
	{"third-party", "controllers_under_test/realworld", "controllers_under_test/realworld", []subject{
		{"jobset", jobSet, []string{jobSet + "/pkg/controllers"}, "TestJobSet"},
		{"kuberay", kubeRay, []string{kubeRay + "/controllers/ray", kubeRay + "/controllers/ray/common", kubeRay + "/controllers/ray/expectations"}, "TestKubeRay"},
		{"trust-manager", trustManager, []string{trustManager + "/pkg/bundle/..."}, "TestTrustManager"},
	}},
}
