package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"sync"
	"testing"

	"github.com/levelcheck/levelcheck/harness/internal/operator"
	"github.com/levelcheck/levelcheck/harness/internal/secret"
	"github.com/levelcheck/levelcheck/harness/internal/verdict"
)

// Local checks schedules in this process, for debuggers and Go's fuzzer. It reports a hung run but cannot
// terminate it, and it does not survive a call of os.Exit.
type Local struct {
	// Context abandons a running check when it is done.
	Context       context.Context
	Config        Config
	EngineFactory EngineFactory

	engine       *Engine
	secretsMutex sync.Mutex
	secrets      []verdict.SecretValue
}

// processState is locked while the process's global variables are replaced.
var processState struct {
	sync.Mutex
	// hungRunError is set once a run has hung, because its goroutines would interfere with the next run.
	hungRunError error
}

// Check implements verdict.Checker.
func (l *Local) Check(request verdict.Request) (verdict.Verdict, error) {
	result, err := l.runIsolated(request)
	l.secretsMutex.Lock()
	defer l.secretsMutex.Unlock()
	result.Secrets, l.secrets = l.secrets, nil
	return result, err
}

func (l *Local) addSecret(value verdict.SecretValue) {
	l.secretsMutex.Lock()
	defer l.secretsMutex.Unlock()
	l.secrets = append(l.secrets, value)
}

func (l *Local) runIsolated(request verdict.Request) (verdict.Verdict, error) {
	processState.Lock()
	defer processState.Unlock()
	if err := cmp.Or(context.Cause(l.Context), processState.hungRunError, operator.CheckKubeconfigIsolation()); err != nil {
		return verdict.Verdict{}, err
	}
	restoreGlobals := operator.IsolateGlobals(l.Config.Kubeconfig)
	defer func() { restoreGlobals() }()
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))

	// This process cannot be restarted with another clock, so it always uses the mutex-tolerant one.
	l.Config.MutexTolerant = true
	monitor, stalls := &watchdog{isMutexTolerant: true}, make(chan message, 1)
	if !IsDebuggerAttached() { // A breakpoint is not a stall.
		defer monitor.start(func(m message) { stalls <- m })()
	}
	// The run has its own goroutine, which leaks if it hangs.
	var result verdict.Verdict
	err, done := errors.New("a goal or an invariant has ended the test, through its testing.T"), make(chan struct{})
	go func() {
		defer close(done)
		result, err = l.runRequest(monitor, request)
	}()
	select {
	case <-done:
		return result, err
	case <-l.Context.Done():
		// The run continues in the background, so it must stay isolated from the user's cluster.
		processState.hungRunError, restoreGlobals = context.Cause(l.Context), func() {}
		return verdict.Verdict{}, processState.hungRunError
	case stall := <-stalls:
		processState.hungRunError = fmt.Errorf("an earlier run still hangs in this process (%s); only worker processes can continue after that", stall.Verdict.Violations[0].Message)
		return *stall.Verdict, nil
	}
}

func (l *Local) runRequest(monitor *watchdog, request verdict.Request) (_ verdict.Verdict, err error) {
	if l.engine == nil {
		if l.engine, err = l.EngineFactory(l.Config, &secret.Collector{OnValue: l.addSecret}); err != nil {
			return verdict.Verdict{}, err
		}
	}
	monitor.runner.Store(l.engine.Runner)
	return l.engine.Checker.Check(request)
}

// SetTest makes t the parent test of later runs, if the engine already exists.
func (l *Local) SetTest(t *testing.T) {
	if l.engine != nil {
		l.engine.Runner.T = t
	}
}

// Close releases the engine, unless an abandoned run may still use it.
func (l *Local) Close() {
	if l.Context.Err() == nil && l.engine != nil {
		l.engine.Close()
		l.engine = nil
	}
}

var (
	tracerPattern      = regexp.MustCompile(`TracerPid:\s*[1-9]`)
	delveBinaryPattern = regexp.MustCompile(`(__debug_bin|debug\.test)\d*(\.exe)?$`)
)

// IsDebuggerAttached reports whether a debugger is attached, whose breakpoints a worker would not hit.
var IsDebuggerAttached = sync.OnceValue(func() bool {
	status, _ := os.ReadFile("/proc/self/status") // It exists only on Linux.
	return tracerPattern.Match(status) || delveBinaryPattern.MatchString(os.Args[0])
})
