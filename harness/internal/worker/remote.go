package worker

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/levelcheck/levelcheck/harness/internal/oracle"
	"github.com/levelcheck/levelcheck/harness/internal/trace"
	"github.com/levelcheck/levelcheck/harness/internal/verdict"
)

// Remote is the parent's handle for a worker. Its process starts on first use, and again after an exit.
type Remote struct {
	// ctx kills the process when it is done.
	ctx     context.Context
	config  Config
	secrets []verdict.SecretValue
	modes   *sharedModes

	command    *exec.Cmd
	pipes      pipeSet
	connection *connection
	output     *outputBuffer
}

// sharedModes holds the fields of Config that one worker of a test enables for all.
type sharedModes struct{ isMutexTolerant, interceptsLeaseLoss atomic.Bool }

// NewRemotes returns count workers.
func NewRemotes(ctx context.Context, config Config, count int) []*Remote {
	remotes, modes := make([]*Remote, count), &sharedModes{}
	for i := range remotes {
		remotes[i] = &Remote{ctx: ctx, config: config, modes: modes}
	}
	return remotes
}

// Check implements verdict.Checker. A crash of the process is a verdict too.
func (r *Remote) Check(request verdict.Request) (verdict.Verdict, error) {
	result, _, err := r.runTask(task{Request: request})
	_, hasTarget := result.FindViolation(request.TargetID)
	hasPassed := len(result.Violations) == 0 || request.TargetID != "" && !hasTarget && !result.Stalled
	if err == nil && hasPassed && request.RestartInNewProcess && r.config.ControlPlaneFile == "" {
		err = r.addRestartFindings(request, &result)
	}
	if r.ctx.Err() != nil {
		result, err = verdict.Verdict{}, context.Cause(r.ctx)
	}
	result.Secrets, r.secrets = r.secrets, nil
	return result, err
}

// runTask returns the worker's response to t. A stall outside the user's code counts only if it occurs twice,
// because controller-runtime v0.24's queue deadlocks if it is preempted at one point of its shutdown.
func (r *Remote) runTask(t task) (verdict.Verdict, *oracle.RestartProbe, error) {
	result, probe, err := r.exchangeMessages(t)
	switch {
	case result.Stalled && result.Violations[0].Source == "":
		return r.exchangeMessages(t)
	case isExit(result) && !r.config.InterceptsLeaseLoss:
		// If the exit does not recur in that mode, OnStoppedLeading has caused it.
		r.config.InterceptsLeaseLoss = true
		result, probe, err = r.exchangeMessages(t)
		if r.config.InterceptsLeaseLoss = !isExit(result); r.config.InterceptsLeaseLoss {
			r.modes.interceptsLeaseLoss.Store(true)
		}
	}
	return result, probe, err
}

func (r *Remote) exchangeMessages(t task) (result verdict.Verdict, _ *oracle.RestartProbe, err error) {
	if r.command == nil {
		if err := r.startProcess(); err != nil {
			return result, nil, err
		}
	}
	_ = r.connection.send(t) // If the process has exited, receive fails too.
	var lines []trace.Line
	for {
		var m message
		if r.connection.receive(&m) != nil {
			result, err = diagnoseCrash(r.waitForExit(), r.output.String(), lines)
			return result, nil, err
		}
		if m.IsLast {
			r.Close()
		}
		switch {
		case m.Line != nil && m.Line.Step == 0:
			lines = []trace.Line{*m.Line}
		case m.Line != nil:
			lines = append(lines, *m.Line)
		case m.Secret != nil:
			r.secrets = append(r.secrets, *m.Secret)
		case m.NeedsMutexTolerance:
			r.modes.isMutexTolerant.Store(true)
			return r.exchangeMessages(t)
		case m.HasTestFailed:
			return result, nil, fmt.Errorf("code that the operator or a check runs has failed the test, through its testing.T:\n%s", r.output.formatTail())
		case m.Verdict != nil:
			return *m.Verdict, m.RestartProbe, nil
		default:
			return result, nil, errors.New(m.Error)
		}
	}
}

func (r *Remote) startProcess() error {
	r.config.MutexTolerant, r.output = r.modes.isMutexTolerant.Load(), &outputBuffer{}
	r.config.InterceptsLeaseLoss = r.config.InterceptsLeaseLoss || r.modes.interceptsLeaseLoss.Load()
	command, err := newCommand(r.ctx, r.config)
	if err == nil {
		command.Stdout, command.Stderr, command.WaitDelay = r.output, r.output, time.Second
		r.pipes, err = startWithPipes(command)
	}
	if err != nil {
		return fmt.Errorf("starting a worker: %w", err)
	}
	r.command, r.connection = command, newConnection(r.pipes[messagesFD], r.pipes[tasksFD])
	if r.connection.receive(&message{}) != nil {
		state := r.waitForExit()
		return fmt.Errorf("a worker process, which runs this test again, exited (%v) before it reached this call of the harness; "+
			"make the test deterministic, with each call in its own subtest, or set LEVELCHECK_WORKERS=0. It printed:\n%s", state, r.output.formatTail())
	}
	return nil
}

// pipeSet holds one end of each pipe, by its file descriptor in the worker.
type pipeSet map[int]*os.File

func (p pipeSet) close() {
	for _, file := range p {
		_ = file.Close() // Nothing is buffered.
	}
}

// startWithPipes starts command, and returns the parent's ends of its pipes.
func startWithPipes(command *exec.Cmd) (pipeSet, error) {
	parentEnds, childEnds := pipeSet{}, pipeSet{}
	defer childEnds.close() // The worker has duplicates.
	for _, fd := range []int{tasksFD, messagesFD, parentLivenessFD} {
		reader, writer, err := os.Pipe()
		if err != nil {
			parentEnds.close()
			return nil, err
		}
		if childEnds[fd], parentEnds[fd] = reader, writer; fd == messagesFD {
			childEnds[fd], parentEnds[fd] = writer, reader
		}
		command.ExtraFiles = append(command.ExtraFiles, childEnds[fd])
	}
	if err := command.Start(); err != nil {
		parentEnds.close()
		return nil, err
	}
	return parentEnds, nil
}

// exitTimeout is the time that a worker has to finish its test and write its coverage data.
const exitTimeout = 20 * time.Second

// Close stops the process, if it is running.
func (r *Remote) Close() {
	if r.command != nil {
		r.waitForExit()
	}
}

func (r *Remote) waitForExit() *os.ProcessState {
	command := r.command
	r.command = nil
	_ = r.pipes[tasksFD].Close() // The worker exits at the end of its input.
	timer := time.AfterFunc(exitTimeout, func() { _ = command.Process.Kill() })
	defer timer.Stop()
	_ = command.Wait() // ProcessState has the exit status.
	r.pipes.close()
	return command.ProcessState
}

// outputBuffer retains at least the last maxOutputBytes of a process's output.
type outputBuffer struct {
	mutex sync.Mutex
	data  []byte
}

// maxOutputBytes holds a dump of every goroutine, whose first lines give the cause.
const maxOutputBytes = 4 << 20

func (b *outputBuffer) Write(data []byte) (int, error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if b.data = append(b.data, data...); len(b.data) > 2*maxOutputBytes {
		b.data = append(b.data[:0], b.data[len(b.data)-maxOutputBytes:]...)
	}
	return len(data), nil
}

func (b *outputBuffer) String() string {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return string(b.data)
}

// formatTail returns the last lines, for an error message.
func (b *outputBuffer) formatTail() string { return strings.Join(listLastLines(b.String(), 60), "\n") }

func listLastLines(text string, count int) []string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	return lines[max(0, len(lines)-count):]
}
