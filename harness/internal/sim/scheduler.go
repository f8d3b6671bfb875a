package sim

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// scheduler runs one task at a time in FIFO order, and waits after each until all goroutines are blocked.
// The run's goroutine holds mutex except while it waits. Operator goroutines lock it to modify the run.
type scheduler struct {
	mutex    sync.Mutex
	clock    Clock
	progress *atomic.Uint64
	tasks    []*task
	// stepCount is the number of tasks that have run.
	stepCount int
	// hasRunnableGoroutines is true if a goroutine was unblocked after the last waitUntilBlocked.
	hasRunnableGoroutines bool
	// wakeup interrupts sleepUntil.
	wakeup chan struct{}
	// onBlocked is called at the end of waitUntilBlocked, and beforeSelect at the start of selectTask.
	onBlocked, beforeSelect func()
	// mayHoldMutex reports whether a goroutine may hold a mutex while it waits for the scheduler.
	mayHoldMutex func() bool
}

// task is one unit of work: serving a request, delivering a response or event, or a built-in controller's step.
type task struct {
	// process is nil for a built-in controller.
	process *process
	// request is set if the task serves it.
	request *pendingRequest
	// isHeld, if not nil, reports whether a fault delays the task.
	isHeld func() bool
	run    func()
	// notBeforeStep is the stepCount until which all other tasks have priority.
	notBeforeStep int
}

func (s *scheduler) enqueue(t *task) { s.tasks = append(s.tasks, t) }

// selectTask returns the index of the next task, or -1. If only is not nil, it selects among that
// process's tasks.
func (s *scheduler) selectTask(only *process, preferBuiltIns bool) int {
	s.waitIfRunnable()
	s.beforeSelect()
	firstReady, firstYielding := -1, -1
	for i, t := range s.tasks {
		switch {
		case only != nil && t.process != only, t.isHeld != nil && t.isHeld():
		case t.notBeforeStep > s.stepCount:
			if firstYielding < 0 {
				firstYielding = i
			}
		case !preferBuiltIns || t.process == nil:
			return i
		case firstReady < 0:
			firstReady = i
		}
	}
	if firstReady >= 0 {
		return firstReady
	}
	return firstYielding
}

func (s *scheduler) runTask(index int) {
	t := s.tasks[index]
	s.tasks = slices.Delete(s.tasks, index, index+1)
	s.stepCount++
	s.progress.Add(1)
	t.run()
}

// wake interrupts sleepUntil. It does not require mutex.
func (s *scheduler) wake() { notify(s.wakeup) }

// notify sends on a channel with a buffer of one, unless a notification is already pending.
func notify(channel chan<- struct{}) {
	select {
	case channel <- struct{}{}:
	default:
	}
}

// callFromProcess runs f with mutex held, on a goroutine of p, unless p has been killed.
func (s *scheduler) callFromProcess(p *process, f func()) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if !p.isKilled {
		f()
		s.wake()
	}
}

func (s *scheduler) waitIfRunnable() {
	if s.hasRunnableGoroutines {
		s.waitUntilBlocked()
	}
}

func (s *scheduler) waitUntilBlocked() {
	s.mutex.Unlock()
	s.clock.waitUntilBlocked()
	s.mutex.Lock()
	select {
	case <-s.wakeup:
	default:
	}
	s.hasRunnableGoroutines = false
	s.onBlocked()
}

// sleepUntil lets time pass until deadline or the next wake.
func (s *scheduler) sleepUntil(deadline time.Time) {
	timer := time.NewTimer(time.Until(deadline))
	defer timer.Stop()
	s.progress.Add(1)
	s.mutex.Unlock()
	select {
	case <-s.wakeup:
	case <-timer.C:
	}
	s.mutex.Lock()
	s.waitUntilBlocked()
}

// advanceClock lets duration pass without running tasks. It returns early if the clock is stalled.
func (s *scheduler) advanceClock(duration time.Duration) {
	s.waitUntilBlocked()
	for deadline := time.Now().Add(duration); time.Now().Before(deadline) && !s.isClockStalled(); {
		s.sleepUntil(deadline)
	}
}

func (s *scheduler) isClockStalled() bool { return s.mayHoldMutex() && s.clock.isStalled() }
