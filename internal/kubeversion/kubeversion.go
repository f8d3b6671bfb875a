// Package kubeversion holds the Kubernetes version that the models follow: that of the k8s.io/api module in the binary.
package kubeversion

import (
	certificatesv1 "k8s.io/api/certificates/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

var minor = detectMinor()

// detectMinor looks for a kind that became stable in 1.37. Unlike build information, that is independent of the
// build system and of replace directives.
func detectMinor() int {
	scheme := runtime.NewScheme()
	if certificatesv1.AddToScheme(scheme) == nil && scheme.Recognizes(certificatesv1.SchemeGroupVersion.WithKind("ClusterTrustBundle")) {
		return 37
	}
	return 36
}

// Minor returns the minor version: 36 for Kubernetes 1.36.
func Minor() int { return minor }

// AtLeast reports whether the models follow Kubernetes 1.minMinor or later.
func AtLeast(minMinor int) bool { return minor >= minMinor }

// Override makes the models behave as Kubernetes 1.newMinor until restore is called. It does not change the served
// kinds. It is for tests, and must not run concurrently with a model.
func Override(newMinor int) (restore func()) {
	previous := minor
	minor = newMinor
	return func() { minor = previous }
}
