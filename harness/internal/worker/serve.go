package worker

import (
	"encoding/json"
	"os"
	"sync"
	"syscall"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/harness/internal/operator"
	"github.com/levelcheck/levelcheck/harness/internal/oracle"
	"github.com/levelcheck/levelcheck/harness/internal/secret"
	"github.com/levelcheck/levelcheck/harness/internal/sim"
	"github.com/levelcheck/levelcheck/harness/internal/trace"
	"github.com/levelcheck/levelcheck/harness/internal/verdict"
)

// GetConfig returns this process's Config, or nil if it is not a worker.
var GetConfig = sync.OnceValue(func() (config *Config) {
	_ = json.Unmarshal([]byte(os.Getenv(configVariable)), &config) // If the variable is unset, config stays nil.
	_ = os.Unsetenv(configVariable)                                // A child of this process is not a worker.
	return config
})

// Engine holds the components that check schedules in one process.
type Engine struct {
	// Checker has Runner as its Executor.
	Checker *oracle.Checker
	Runner  *sim.Runner
	// Close releases the backend.
	Close func()
}

// EngineFactory creates the Engine for a Config. All Secret values must pass through the collector.
type EngineFactory func(Config, *secret.Collector) (*Engine, error)

// The file descriptors of a worker's pipes. Nothing is written to parentLivenessFD, which closes when the
// parent exits.
const tasksFD, messagesFD, parentLivenessFD = 3, 4, 5

// init makes a worker exit with its parent, even if the parent is killed before the worker calls Serve.
func init() {
	if GetConfig() == nil {
		return
	}
	syscall.CloseOnExec(tasksFD)
	syscall.CloseOnExec(messagesFD)
	syscall.CloseOnExec(parentLivenessFD)
	go func() {
		_, _ = os.NewFile(parentLivenessFD, "parent liveness").Read(make([]byte, 1)) // It returns only at EOF.
		os.Exit(1)
	}()
}

// Serve runs the parent's tasks until the parent closes the pipe.
func Serve(config Config, newEngine EngineFactory) {
	parent := newConnection(os.NewFile(tasksFD, "tasks"), os.NewFile(messagesFD, "messages"))
	sendMessage := func(m message) {
		if parent.send(m) != nil {
			os.Exit(1) // The parent has exited.
		}
	}
	sendMessage(message{})
	operator.IsolateGlobals(config.Kubeconfig)
	if tuneMemory(); config.InterceptsLeaseLoss {
		operator.InterceptLeaseLoss()
	}

	// Only a run in a bubble can stall, and it holds no resource that outlives this process.
	monitor := &watchdog{isMutexTolerant: config.MutexTolerant}
	defer monitor.start(func(m message) {
		sendMessage(m)
		os.Exit(1)
	})()
	collector := &secret.Collector{OnValue: func(value verdict.SecretValue) { sendMessage(message{Secret: &value}) }}
	engine, err := newEngine(config, collector)
	if err != nil {
		sendMessage(message{Error: err.Error(), IsLast: true})
		return
	}
	defer engine.Close()
	// This is deferred because t.FailNow in a goal or an invariant ends this goroutine too.
	defer func() {
		if engine.Runner.T.Failed() {
			sendMessage(message{HasTestFailed: true, IsLast: true})
		}
	}()
	engine.Runner.OnStep = func(h *history.History) {
		sendMessage(message{Line: new(trace.FormatStep(h, len(h.Steps)-1))})
	}
	monitor.runner.Store(engine.Runner)

	var memory memoryMonitor
	for isLast := false; !isLast; {
		var t task
		if parent.receive(&t) != nil {
			return
		}
		response := engine.runTask(t)
		if engine.Runner.T.Failed() {
			return
		}
		isLast = memory.isLimitExceeded(engine.Checker.ClearCache)
		response.IsLast = isLast
		sendMessage(response)
	}
}

func (e *Engine) runTask(t task) message {
	var err error
	response := message{Verdict: &verdict.Verdict{}}
	switch {
	case t.PrepareRestart:
		response.RestartProbe, err = e.Checker.PrepareRestartProbe(t.Request)
	case t.RestartProbe != nil:
		*response.Verdict, err = e.Checker.RunRestartProbe(t.Request, t.RestartProbe)
	default:
		*response.Verdict, err = e.Checker.Check(t.Request)
	}
	if err != nil {
		return message{Error: err.Error()}
	}
	return response
}
