package worker

import (
	"flag"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// gcHeadroomBytes is the garbage that may accumulate in addition to half of the live heap.
	gcHeadroomBytes = 112 << 20
	// maxStackBytes ends an infinite recursion much sooner than Go's default of 1 GB does.
	maxStackBytes = 32 << 20
)

// tuneMemory configures the runtime for many short runs whose allocations rarely survive.
func tuneMemory() {
	updateGCPercent(struct{}{})
	debug.SetMaxStack(maxStackBytes)
	if profile := flag.Lookup("test.memprofile"); profile == nil || profile.Value.String() == "" {
		runtime.MemProfileRate = 0
	}
}

// updateGCPercent applies gcHeadroomBytes, and schedules itself to run after the next collection.
func updateGCPercent(struct{}) {
	const minLiveBytes = 8 << 20
	debug.SetGCPercent(50 + int(100*gcHeadroomBytes/max(readMemoryMetric("/gc/heap/live:bytes"), minLiveBytes)))
	runtime.AddCleanup(new(*int), updateGCPercent, struct{}{})
}

// memoryMonitor decides when to replace a worker. The goroutines that an operator leaks are never freed, and
// the runtime leaks off-heap memory each time that the counter of a WaitGroup in a bubble reaches zero.
type memoryMonitor struct {
	requestCount                            int
	baselineLiveBytes, baselineOffHeapBytes uint64
}

const (
	warmUpRequestCount    = 20
	maxLiveGrowthBytes    = 32 << 20
	maxOffHeapGrowthBytes = 12 << 20
)

// isLimitExceeded must be called after each request. It calls clearCaches to distinguish a leak from cached data.
func (m *memoryMonitor) isLimitExceeded(clearCaches func()) bool {
	liveBytes, offHeapBytes := readLiveBytes(), readMemoryMetric("/memory/classes/other:bytes")
	if m.requestCount++; m.requestCount <= warmUpRequestCount {
		m.baselineLiveBytes, m.baselineOffHeapBytes = max(m.baselineLiveBytes, liveBytes), offHeapBytes
	}
	if liveBytes > m.baselineLiveBytes+2*maxLiveGrowthBytes {
		clearCaches()
		if runtime.GC(); readLiveBytes() > m.baselineLiveBytes+maxLiveGrowthBytes {
			return true
		}
	}
	return offHeapBytes > m.baselineOffHeapBytes+maxOffHeapGrowthBytes
}

func readLiveBytes() uint64 {
	return readMemoryMetric("/gc/heap/live:bytes") + readMemoryMetric("/memory/classes/heap/stacks:bytes")
}

func readMemoryMetric(name string) uint64 {
	sample := [1]metrics.Sample{{Name: name}}
	metrics.Read(sample[:])
	return sample[0].Value.Uint64()
}
