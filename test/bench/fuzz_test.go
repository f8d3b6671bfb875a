//go:build linux

package bench

import (
	"testing"

	"github.com/levelcheck/levelcheck/harness"
)

// FuzzSmall runs the small workload under Go's fuzzer, which prints the number of executions per second.
func FuzzSmall(f *testing.F) {
	cfg := newSingleRestartConfig(10, 3)
	cfg.Faults = nil
	harness.Fuzz(f, cfg)
}
