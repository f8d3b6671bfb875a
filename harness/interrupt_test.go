//go:build unix

package harness_test

import (
	"io"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/levelcheck/levelcheck/harness"
	"github.com/levelcheck/levelcheck/harness/internal/worker"
)

// openLivenessPipe opens the write end of the FIFO that the outer test reads. It closes when this process
// exits.
func openLivenessPipe() { _, _ = syscall.Open("workers", syscall.O_WRONLY, 0) }

func TestScenarioInterrupted(t *testing.T) {
	skipUnlessSubprocess(t)
	for name, prepareWorker := range map[string]func(){
		"searching": func() {},
		"hanging before the call": func() {
			openLivenessPipe()
			<-neverClosed
		},
		"ignoring signals": func() { ctrl.SetupSignalHandler() },
	} {
		t.Run(name, func(t *testing.T) {
			if worker.GetConfig() != nil {
				prepareWorker()
			}
			harness.Check(t, newWidgetConfig(newCallbackSetup(sync.OnceFunc(openLivenessPipe))))
		})
	}
}

func TestWorkersExitWithParent(t *testing.T) {
	t.Parallel()
	for _, testCase := range []struct {
		name, scenario string
		sendSignal     func(pid int) error
	}{
		{"Ctrl-C", "searching", func(pid int) error { return syscall.Kill(-pid, syscall.SIGINT) }},
		{"Ctrl-C that a worker catches", "ignoring signals", func(pid int) error { return syscall.Kill(-pid, syscall.SIGINT) }},
		{"only the parent is killed", "searching", func(pid int) error { return syscall.Kill(pid, syscall.SIGKILL) }},
		{"killed while a worker hangs", "hanging before the call", func(pid int) error { return syscall.Kill(pid, syscall.SIGKILL) }},
	} {
		t.Run(testCase.name, func(t *testing.T) {
			t.Parallel()
			env := []string{"LEVELCHECK_RUNS=1000000", "LEVELCHECK_WORKERS=1", "TMPDIR=" + t.TempDir()}
			command := testProcess{Test: "TestScenarioInterrupted/" + testCase.scenario, Env: env}.newCommand(t)
			command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
			path := filepath.Join(command.Dir, "workers")
			require.NoError(t, syscall.Mkfifo(path, 0o600))
			require.NoError(t, command.Start())
			workers, err := os.Open(path) // This blocks until the worker opens the FIFO.
			require.NoError(t, err)
			defer func() { _ = workers.Close() }()

			require.NoError(t, testCase.sendSignal(command.Process.Pid))
			require.Error(t, command.Wait())
			_, err = io.ReadAll(workers) // This returns when the worker has exited.
			require.NoError(t, err)
		})
	}
}

// TestScenarioTimeout triggers the go test -timeout in the middle of a schedule that never ends.
func TestScenarioTimeout(t *testing.T) {
	skipUnlessSubprocess(t)
	expire := harness.OverrideTimeout()
	if worker.GetConfig() == nil {
		go func() {
			_, _ = os.Open("workers") // This blocks until the worker opens the FIFO.
			expire()
		}()
	}
	harness.Check(t, newWidgetConfig(newCallbackSetup(func() {
		if reconcileCount++; reconcileCount > 50 { // The search has started by this count.
			openLivenessPipe()
			<-neverClosed
		}
	})))
}

var reconcileCount int

func TestTimeoutEndsRunningSchedule(t *testing.T) {
	t.Parallel()
	run := func(env string) processResult {
		directory := t.TempDir()
		require.NoError(t, syscall.Mkfifo(filepath.Join(directory, "workers"), 0o600))
		return testProcess{Test: "TestScenarioTimeout", Dir: directory, Env: []string{"LEVELCHECK_WORKERS=1", env}}.run(t)
	}
	run("LEVELCHECK_RUNS=300").requireFailure(t, "of 300 schedules ran: stopped shortly before the go test -timeout")
	timed := run("LEVELCHECK_TIME=1h")
	timed.requirePass(t)
	require.Contains(t, timed.Output, "stopped shortly before the go test -timeout; pass -timeout 0")
}
