// Package worker checks schedules in child processes, each of which is the test binary. That contains an
// operator's exits, panics, hangs and leaks, and isolates the package's other tests from levelcheck's changes
// to global variables.
package worker

import (
	"bufio"
	"encoding/json"
	"io"
	"sync"
	"time"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/levelcheck/levelcheck/harness/internal/oracle"
	"github.com/levelcheck/levelcheck/harness/internal/trace"
	"github.com/levelcheck/levelcheck/harness/internal/verdict"
)

// configVariable is the environment variable that holds a worker's Config, as JSON.
const configVariable = "LEVELCHECK_INTERNAL_WORKER"

// Config identifies the call of the harness that a worker serves, and selects its clock and backend.
type Config struct {
	TestName string
	// CallIndex counts the test's calls of the harness from 1.
	CallIndex int
	// Kubeconfig is the path of the file that replaces the user's kubeconfig.
	Kubeconfig string
	// RuntimeCRDFile, if not empty, is the path of a file with the CRDs that the operators create.
	RuntimeCRDFile string
	Epoch          time.Time
	// MutexTolerant is true once an operator has held a mutex across a request.
	MutexTolerant bool
	// InterceptsLeaseLoss is true once an operator has called os.Exit at the end of a leader election.
	InterceptsLeaseLoss bool
	// ControlPlaneFile, if not empty, is the path of the file that describes the real control plane to use.
	ControlPlaneFile string
	// RealTime selects the real clock.
	RealTime bool
}

// task is what the parent sends. With only Request set, it asks for the verdict on the schedule.
type task struct {
	Request verdict.Request
	// PrepareRestart asks for the schedule's RestartProbe.
	PrepareRestart bool `json:",omitempty"`
	// RestartProbe, if not nil, is the probe to run.
	RestartProbe *oracle.RestartProbe `json:",omitempty"`
}

// message is what a worker sends. The first message is empty, and signals that the worker is ready.
type message struct {
	// Line is the latest step of a detailed run. It is sent immediately, in case the process crashes.
	Line *trace.Line `json:",omitempty"`
	// Secret is sent as soon as a run sees it, so that the parent can redact the output of a crash.
	Secret *verdict.SecretValue `json:",omitempty"`
	// NeedsMutexTolerance asks for a restart with Config.MutexTolerant.
	NeedsMutexTolerance bool `json:",omitempty"`
	// Verdict or Error completes a task. RestartProbe may accompany Verdict.
	Verdict      *verdict.Verdict     `json:",omitempty"`
	RestartProbe *oracle.RestartProbe `json:",omitempty"`
	Error        string               `json:",omitempty"`
	// HasTestFailed is true if the user's code has failed the test. The worker prints why when it exits.
	HasTestFailed bool `json:",omitempty"`
	// IsLast is true if the worker accepts no further task.
	IsLast bool `json:",omitempty"`
}

// connection is one end of a pair of pipes that carry one JSON value on each line.
type connection struct {
	reader    *bufio.Reader
	sendMutex sync.Mutex
	encoder   *json.Encoder
}

func newConnection(reader io.Reader, writer io.Writer) *connection {
	return &connection{reader: bufio.NewReaderSize(reader, 1<<16), encoder: json.NewEncoder(writer)}
}

func (c *connection) send(value any) error {
	c.sendMutex.Lock()
	defer c.sendMutex.Unlock()
	return c.encoder.Encode(value)
}

func (c *connection) receive(target any) error {
	data, err := c.reader.ReadBytes('\n')
	if err != nil {
		return err
	}
	return utiljson.Unmarshal(data, target) // It decodes integers as int64.
}
