package sim

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/harness/internal/operator"
	"github.com/levelcheck/levelcheck/models/api"
	"github.com/levelcheck/levelcheck/models/network"
)

// handlerCall is the state of a pendingRequest that a handler of Config.Network answers.
type handlerCall struct {
	network.Call
	// admitted is closed when the handler may run.
	admitted chan struct{}
	// result has the handler's status code once it has returned.
	result   api.Response
	admitErr error
}

// podNetwork holds the handlers of a run, and the watches of their connections.
type podNetwork struct {
	transport *transport
	subject   *Subject
	// handlers is created on first use.
	handlers *network.Handlers
	watches  map[api.Key][]func(api.Object) bool
}

// newClient returns the client for the calls of p. It requires the scheduler's mutex.
func (n *podNetwork) newClient(p *process) network.Client {
	if n.handlers == nil {
		n.handlers, n.watches = &network.Handlers{}, map[api.Key][]func(api.Object) bool{}
		n.transport.recorder.changeListeners = append(n.transport.recorder.changeListeners, n.observeChange)
		if err := n.registerHandlers(); err != nil {
			n.transport.recorder.reportError(fmt.Errorf("Config.Network: %w", err))
		}
	}
	return network.Client{Handlers: n.handlers, Scheduler: processScheduler{n, p}, Context: p.GetKillContext()}
}

func (n *podNetwork) registerHandlers() (err error) {
	if n.subject.Network == nil {
		return nil
	}
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("%v", value)
		}
	}()
	if n.handlers.Cluster, err = (operator.Env{Scheme: n.subject.Scheme, Mapper: n.subject.Mapper}).NewReader(n); err == nil {
		n.subject.Network(n.handlers)
	}
	return err
}

// RoundTrip serves a handler's read immediately.
func (n *podNetwork) RoundTrip(request *http.Request) (*http.Response, error) {
	n.transport.scheduler.mutex.Lock()
	defer n.transport.scheduler.mutex.Unlock()
	if n.transport.recorder.isClosed {
		return nil, errUnreachable
	}
	return n.transport.cluster.RoundTrip(request)
}

func (n *podNetwork) observeChange(change api.Change, _ int) {
	if watches := n.watches[change.Key]; len(watches) > 0 {
		n.watches[change.Key] = slices.DeleteFunc(watches, func(onChange func(api.Object) bool) bool { return !onChange(change.After) })
		n.transport.scheduler.hasRunnableGoroutines = true
	}
}

// processScheduler implements network.Scheduler for one process.
type processScheduler struct {
	*podNetwork
	process *process
}

func (s processScheduler) call(f func()) { s.transport.scheduler.callFromProcess(s.process, f) }

func (s processScheduler) ReadState(read func(history.State)) {
	s.call(func() { read(s.transport.recorder.state) })
}

func (s processScheduler) ReportError(err error) {
	s.call(func() { s.transport.recorder.reportError(err) })
}

func (s processScheduler) Watch(key api.Key, onChange func(api.Object) bool) {
	s.call(func() { s.watches[key] = append(s.watches[key], onChange) })
}

func (s processScheduler) Call(ctx context.Context, call network.Call) error {
	request := newPendingCall(ctx, s.process, call.Record)
	state := &handlerCall{Call: call, admitted: make(chan struct{}), result: api.Response{Code: http.StatusOK}}
	request.handlerCall = state
	s.call(func() { s.transport.addArrival(request) })
	for admitted := state.admitted; ; admitted = nil {
		select {
		case <-admitted:
			s.runHandler(request)
		case result := <-request.response:
			if statusErr := cmp.Or(request.injectedError, request.replacementError); result.err == nil && statusErr != nil {
				return statusErr
			}
			return cmp.Or(result.err, state.admitErr)
		case <-ctx.Done():
			return ctx.Err()
		case <-s.process.Killed():
			return errUnreachable
		}
	}
}

// runHandler runs the handler, and records its result. If the handler has waited for a timer, the history already
// has the step.
func (s processScheduler) runHandler(request *pendingRequest) {
	code, message := request.handlerCall.Handle()
	s.call(func() { request.handlerCall.result.Code, request.Code, request.Message = code, code, message })
}

// serveHandlerCall lets the handler of request run until it returns or blocks.
func (t *transport) serveHandlerCall(request *pendingRequest) (api.Response, error) {
	state := request.handlerCall
	state.admitErr = state.Admit(t.recorder.state)
	if statusErr, isStatus := errors.AsType[*apierrors.StatusError](state.admitErr); isStatus {
		return api.NewErrorResponse(statusErr), nil
	}
	if state.admitErr != nil {
		request.Message = state.admitErr.Error()
		return api.Response{}, state.admitErr
	}
	close(state.admitted)
	t.scheduler.waitUntilBlocked()
	return state.result, nil
}
