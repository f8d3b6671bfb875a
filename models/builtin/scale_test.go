//go:build unix

package builtin_test

import (
	"fmt"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/levelcheck/levelcheck/models/api"
	"github.com/levelcheck/levelcheck/models/builtin"
)

func getCPUTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // It fails only for invalid arguments.
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// timedServer adds up the CPU time of its requests.
type timedServer struct {
	api.Server
	cpuTime time.Duration
}

func (s *timedServer) Do(r api.Request) api.Response {
	start := getCPUTime()
	defer func() { s.cpuTime += getCPUTime() - start }()
	return s.Server.Do(r)
}

// runRoundRobin is runUntilQuiescent with the order of a run, in which a controller syncs after nearly each change.
func (c *cluster) runRoundRobin() {
	for {
		ready := c.controllers.Ready()
		for _, name := range ready {
			c.controllers.Step(name)
		}
		if len(ready) > 0 {
			continue
		}
		deadline, ok := c.controllers.NextDeadline()
		if !ok {
			return
		}
		time.Sleep(time.Until(deadline))
	}
}

// BenchmarkPodCount reports the CPU time for each Pod, without that of the API server. It should not grow with the
// number of Pods. The elapsed time is mostly the Pods' timers.
func BenchmarkPodCount(b *testing.B) {
	workloads := map[string]func(*cluster, int){
		"ReplicaSet": func(c *cluster, podCount int) {
			c.createObject(replicaSets, buildWorkload("v1", fmt.Sprint("replicas: ", podCount)))
			c.runRoundRobin()
			c.patchObject(replicaSets+"a", `spec: {replicas: 0}`)
		},
		"Job": func(c *cluster, podCount int) {
			c.createObject(jobs, buildJob("v1", "Never", fmt.Sprintf("completions: %d, parallelism: %[1]d", podCount)))
		},
	}
	for _, kind := range []string{"ReplicaSet", "Job"} {
		for _, podCount := range []int{50, 500} {
			b.Run(fmt.Sprintf("%s/%d", kind, podCount), func(b *testing.B) {
				var cpuTime time.Duration
				for b.Loop() {
					c := newCluster(b, builtin.Options{})
					server, start := &timedServer{Server: c.Server}, getCPUTime()
					c.Server = server
					workloads[kind](c, podCount)
					c.runRoundRobin()
					cpuTime += getCPUTime() - start - server.cpuTime
					require.Empty(b, c.failedWrites)
				}
				b.ReportMetric(float64(cpuTime.Microseconds())/float64(b.N*podCount), "cpu-µs/pod")
			})
		}
	}
}
