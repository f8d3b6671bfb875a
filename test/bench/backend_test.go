package bench

import (
	"testing"

	"github.com/levelcheck/levelcheck/internal/controlplane"
)

// BenchmarkEnvtestBackend measures one schedule of BenchmarkCheck on a real API server, including its startup.
func BenchmarkEnvtestBackend(b *testing.B) {
	controlplane.Require(b)
	measureCheck(b, "small", 100, "LEVELCHECK_BACKEND=envtest")
}
