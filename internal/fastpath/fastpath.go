// Package fastpath holds the switch for the code that bypasses upstream's libraries for speed:
// managedFields tracking, CRD schema checks and the conversion of Go types.
package fastpath

import "os"

var enabled = os.Getenv("LEVELCHECK_TEST_NO_FAST_PATHS") != "1"

// Enabled is false if the process started with LEVELCHECK_TEST_NO_FAST_PATHS=1. Results must not depend on it.
func Enabled() bool { return enabled }
