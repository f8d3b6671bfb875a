package fidelity

import (
	"testing"

	"github.com/levelcheck/levelcheck/internal/kubeversion"
)

// controlPlaneMinor is the minor version of the binaries that hack/controlplane.sh installs.
const controlPlaneMinor = 34

func TestMain(m *testing.M) {
	defer kubeversion.Override(controlPlaneMinor)()
	m.Run()
}
