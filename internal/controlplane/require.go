package controlplane

import (
	"os"
	"testing"
)

// Require returns the binaries for one of levelcheck's own tests. If one of the four is missing, it skips the test,
// or fails it if CI or LEVELCHECK_REQUIRE_CONTROLPLANE is set.
func Require(t testing.TB) Binaries {
	t.Helper()
	b, err := findBinaries(true)
	switch {
	case err == nil:
	case os.Getenv("CI") != "" || os.Getenv("LEVELCHECK_REQUIRE_CONTROLPLANE") != "":
		t.Fatalf("%v, or run hack/controlplane.sh", err)
	default:
		t.Skipf("%v, or run hack/controlplane.sh", err)
	}
	return b
}
