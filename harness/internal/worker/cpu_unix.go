//go:build unix

package worker

import (
	"syscall"
	"time"
)

// readCPUTime returns the CPU time that this process has used.
func readCPUTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // It fails only for invalid arguments.
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
