package worker

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/levelcheck/levelcheck/harness/internal/stack"
)

func newGoroutine(state, source string) stack.Goroutine {
	return stack.Goroutine{State: state, Source: source}
}

func TestDiagnoseCause(t *testing.T) {
	const longDuration = 10 * time.Second
	scheduler, waiter := newGoroutine("select (durable)", ""), newGoroutine("sync.Mutex.Lock", "lock.go:1")
	library := stack.Goroutine{State: "IO wait", Labels: map[string]string{"levelcheck": "1"}}
	for name, testCase := range map[string]struct {
		stall
		goroutines []stack.Goroutine
		id, source string
	}{
		"a loop":                           {stall{duration: longDuration, cpuTime: longDuration}, []stack.Goroutine{newGoroutine("runnable", ""), newGoroutine("runnable", "a.go:1"), waiter}, "convergence/endless-loop", "a.go:1"},
		"a loaded machine":                 {stall{duration: time.Hour, cpuTime: time.Second}, []stack.Goroutine{newGoroutine("runnable", "a.go:1"), waiter}, "", ""},
		"a slow computation in levelcheck": {stall{duration: longDuration, cpuTime: longDuration}, []stack.Goroutine{newGoroutine("running", "")}, "", ""},
		"a loop that allocates":            {stall{isHeapLimitExceeded: true}, []stack.Goroutine{newGoroutine("GC assist wait", "a.go:1")}, "convergence/endless-loop", "a.go:1"},
		"a deadlock":                       {stall{duration: longDuration}, []stack.Goroutine{scheduler, waiter}, "convergence/deadlock", "lock.go:1"},
		"a mutex, briefly":                 {stall{duration: time.Second}, []stack.Goroutine{waiter}, "", ""},
		"a holder that sleeps":             {stall{duration: longDuration}, []stack.Goroutine{newGoroutine("select (durable)", "b.go:1"), waiter, newGoroutine("sleep (durable)", "a.go:1")}, "inconclusive/mutex", "a.go:1"},
		"a holder that polls":              {stall{duration: longDuration}, []stack.Goroutine{waiter, newGoroutine("select (durable)", "a.go:1")}, "inconclusive/mutex", "a.go:1"},
		"a holder that reads a file":       {stall{duration: 2 * time.Second}, []stack.Goroutine{waiter, newGoroutine("syscall", "a.go:1")}, "", ""},
		"a holder on a socket":             {stall{duration: longDuration}, []stack.Goroutine{waiter, newGoroutine("IO wait", "a.go:1")}, "inconclusive/outside", "a.go:1"},
		"a library's socket":               {stall{duration: longDuration}, []stack.Goroutine{scheduler, library}, "inconclusive/outside", ""},
		"a slow real server":               {stall{duration: longDuration}, []stack.Goroutine{newGoroutine("IO wait", "")}, "", ""},
		"a library's, and the user's":      {stall{duration: longDuration}, []stack.Goroutine{library, newGoroutine("select", "a.go:1")}, "inconclusive/outside", "a.go:1"},
		"no cause before the limit":        {stall{duration: longDuration}, []stack.Goroutine{scheduler}, "", ""},
		"no cause at the limit":            {stall{duration: maxStallDuration}, []stack.Goroutine{scheduler}, "inconclusive/outside", ""},
	} {
		testCase.stall.goroutines = testCase.goroutines
		finding, ok := testCase.diagnoseCause()
		assert.Equal(t, []any{testCase.id != "", testCase.id, testCase.source}, []any{ok, finding.ID, finding.Source}, name)
	}
}

func TestMutexToleranceIsRequestedOnce(t *testing.T) {
	waiter := newGoroutine("sync.RWMutex.RLock", "a.go:1")
	assert.True(t, stall{goroutines: []stack.Goroutine{waiter}}.needsMutexTolerance())
	assert.False(t, stall{goroutines: []stack.Goroutine{waiter}, isMutexTolerant: true}.needsMutexTolerance())
	assert.False(t, stall{goroutines: []stack.Goroutine{waiter, newGoroutine("runnable", "")}}.needsMutexTolerance(), "the holder may be running")
}

func TestGoroutinesOfEarlierRunsAreOmitted(t *testing.T) {
	latest := stack.Goroutine{BubbleID: 9}
	assert.Equal(t, []stack.Goroutine{latest}, filterLatestBubble([]stack.Goroutine{{}, latest, {BubbleID: 2}}))
	assert.Nil(t, filterLatestBubble([]stack.Goroutine{{}}))
}
