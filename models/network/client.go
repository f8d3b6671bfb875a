package network

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/models/api"
)

// Scheduler orders the calls of one operator process among its API requests, and applies faults to them.
type Scheduler interface {
	// Call blocks until call has been served and its response is delivered. The error is that of call.Admit or of a fault.
	Call(ctx context.Context, call Call) error
	// ReadState calls read with the stored objects.
	ReadState(read func(history.State))
	// Watch calls onChange after each change of the object with key, until it returns false. A deleted object is nil.
	Watch(key api.Key, onChange func(api.Object) bool)
	// ReportError ends the test with an error in its configuration.
	ReportError(error)
}

// Call is a call that a handler answers.
type Call struct {
	Record *history.Call
	// Admit is called when the call reaches its destination. If it returns nil, Handle is called next, and returns
	// the HTTP status code and a description of a failure.
	Admit  func(history.State) error
	Handle func() (code int, message string)
}

// Client routes the calls of one operator process to Handlers. The harness creates it.
type Client struct {
	Handlers  *Handlers
	Scheduler Scheduler
	// Context ends when the process is killed.
	Context context.Context
}

// route is how a call reaches its target.
type route struct {
	// resource is the API resource whose proxy subresource carries the call, or empty.
	resource string
	resolve  func(history.State) (target, error)
}

// Dial opens an in-memory connection to address.
func (c Client) Dial(ctx context.Context, address string) (net.Conn, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	return c.connect(ctx, route{resolve: func(state history.State) (target, error) { return resolveAddress(state, host, port) }})
}

// findHandler resolves r, and returns the endpoint that serves it.
func (c Client) findHandler(state history.State, r route, record *history.Call) (t target, e *endpoint, err error) {
	if t, err = r.resolve(state); err == nil {
		if e = c.Handlers.findEndpoint(t); e == nil {
			record.IsUnhandled, err = t.newMissingHandlerError()
		}
	}
	return t, e, err
}

// connect opens a connection along r. For an HTTP handler its requests are the scheduled calls, and otherwise
// the connection is.
func (c Client) connect(ctx context.Context, r route) (net.Conn, error) {
	var t target
	var e *endpoint
	var err error
	c.Scheduler.ReadState(func(state history.State) { t, e, _ = c.findHandler(state, r, &history.Call{}) })
	if e == nil || e.serveHTTP == nil {
		record := &history.Call{Verb: "get", Key: t.key, Subresource: history.TCPSubresource, Operation: "connect to " + net.JoinHostPort(cmp.Or(t.host, t.key.Name), t.port)}
		err = c.Scheduler.Call(ctx, Call{Record: record, Handle: func() (int, string) { return http.StatusOK, "" }, Admit: func(state history.State) (err error) {
			t, e, err = c.findHandler(state, r, record)
			return err
		}})
	}
	if _, isStatus := errors.AsType[*apierrors.StatusError](err); isStatus {
		err = &net.OpError{Op: "dial", Net: "tcp", Err: syscall.ECONNREFUSED}
	}
	switch {
	case err != nil:
		return nil, err
	case e.serveHTTP != nil:
		return c.serveHTTP(ctx, func(w http.ResponseWriter, request *http.Request) error {
			return c.forwardRequest(w, request, t.key, r)
		})
	}
	return c.serveTCP(ctx, t, e.serveTCP)
}

// forwardRequest schedules request, and passes it along r to the handler of the object with key.
func (c Client) forwardRequest(w http.ResponseWriter, request *http.Request, key api.Key, r route) error {
	body, err := io.ReadAll(request.Body)
	if err != nil {
		return err
	}
	record := &history.Call{Verb: getVerb(request.Method), Key: key, Resource: r.resource, Subresource: "http", Operation: request.Method + " " + request.Host + request.URL.Path}
	if r.resource != "" {
		record.Subresource, record.Operation = "proxy", fmt.Sprintf("%s %s through the proxy of %s", request.Method, request.URL.Path, key)
	}
	var t target
	var e *endpoint
	response := httptest.NewRecorder()
	err = c.Scheduler.Call(request.Context(), Call{Record: record, Admit: func(state history.State) (err error) {
		if t, e, err = c.findHandler(state, r, record); err == nil && e.serveHTTP == nil {
			err = t.newDialError("its handler is not an HTTP handler", syscall.ECONNRESET)
		}
		if _, isDialError := errors.AsType[*net.OpError](err); isDialError && r.resource != "" {
			return apierrors.NewServiceUnavailable("error trying to reach service: " + err.Error())
		}
		return err
	}, Handle: func() (int, string) {
		forwarded := request.WithContext(context.WithValue(request.Context(), podContextKey{}, t.pod))
		forwarded.Body = io.NopCloser(bytes.NewReader(body))
		c.runHandler(func() { e.serveHTTP(response, forwarded) })
		return response.Code, ""
	}})
	if err != nil {
		return err
	}
	maps.Copy(w.Header(), response.Header())
	w.WriteHeader(response.Code)
	_, _ = response.Body.WriteTo(w) // The caller may have closed the connection.
	return nil
}

// getVerb returns the API verb of an HTTP method.
func getVerb(method string) string {
	verbs := map[string]string{http.MethodPost: "create", http.MethodPut: "update", http.MethodPatch: "patch", http.MethodDelete: "delete"}
	return cmp.Or(verbs[method], "get")
}

// runHandler calls a user's handler. Its panic is an error in the test, and not a crash of the operator.
func (c Client) runHandler(handler func()) {
	defer func() {
		if value := recover(); value != nil {
			c.Scheduler.ReportError(fmt.Errorf("a handler of Config.Network panicked: %v%s", value, formatPanicSource()))
		}
	}()
	handler()
}

// formatPanicSource returns " at file:line" for the panic that the caller has recovered, or "".
func formatPanicSource() string {
	callers := make([]uintptr, 16)
	// This skips Callers, this function, and the deferred one.
	frames := runtime.CallersFrames(callers[:runtime.Callers(3, callers)])
	for frame, hasMore := frames.Next(); hasMore; frame, hasMore = frames.Next() {
		if !strings.HasPrefix(frame.Function, "runtime.") && !strings.HasPrefix(frame.Function, "internal/runtime/") {
			return fmt.Sprintf(" at %s:%d", filepath.Base(frame.File), frame.Line)
		}
	}
	return ""
}
