//go:build !unix

package worker

import "time"

var processStartTime = time.Now()

// readCPUTime returns an upper bound on the CPU time that one thread of this process has used.
func readCPUTime() time.Duration { return time.Since(processStartTime) }
