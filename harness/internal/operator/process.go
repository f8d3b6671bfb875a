// Package operator runs one start of an unmodified operator as a simulated process.
package operator

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"runtime/pprof"
	"sync"
	"sync/atomic"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/levelcheck/levelcheck/harness/internal/stack"
	"github.com/levelcheck/levelcheck/models/network"
)

// Spec describes how to start an operator. Exactly one of Setup and Run is set.
type Spec struct {
	Name     string
	Setup    func(context.Context, ctrl.Manager) error
	Options  func() ctrl.Options
	Run      func(context.Context, *rest.Config) error
	Replicas int
}

// Host is the environment of a process. Its methods are called on the process's goroutines.
type Host interface {
	http.RoundTripper
	// OnReconcileStart may block to delay the reconcile.
	OnReconcileStart(*Reconcile)
	OnReconcileEnd(*Reconcile)
	// OnCacheList is called for a cached list of several objects. It returns a source to shuffle the list with, or
	// nil.
	OnCacheList() *rand.Rand
	// OnPanic reports a panic. OnExit reports a fatal log call or the return of the operator's main function.
	OnPanic(value any, caller stack.Frame)
	OnExit(err error, caller stack.Frame)
	// GetNetwork returns the process's client for the handlers of Config.Network.
	GetNetwork() network.Client
	// IsClusterHost reports whether host is the address or name of a Pod or Service.
	IsClusterHost(host string) bool
	// OnConfigError reports an error in the test's configuration.
	OnConfigError(error)
}

// Env holds the settings that all processes of a test share.
type Env struct {
	Scheme *runtime.Scheme
	Mapper meta.RESTMapper
	// Log receives the operator's log lines, if it is not nil.
	Log func(string)
}

// Process is one start of an operator.
type Process struct {
	spec  Spec
	env   Env
	host  Host
	label string

	// killContext ends when the process is killed, and stopContext when it is asked to stop.
	killContext, stopContext context.Context
	kill, stop               context.CancelFunc
	isBuffering              atomic.Bool

	mutex         sync.Mutex
	reconciles    map[types.UID]*Reconcile
	handlers      []*orderedHandler
	failedLookups map[client.Object]int
	lastError     error
	webhooks      *webhookServer
}

// New returns a process that has not started.
func New(spec Spec, env Env, host Host) *Process {
	p := &Process{spec: spec, env: env, host: host, reconciles: map[types.UID]*Reconcile{}}
	p.label = registerProcess(p)
	resetCommandLine(spec.Run != nil)
	p.killContext, p.kill = context.WithCancel(logr.NewContext(p.guardClusterAddresses(context.Background()), p.newLogger()))
	p.stopContext, p.stop = context.WithCancel(context.WithoutCancel(p.killContext))
	return p
}

// Start runs the operator on a goroutine of its own.
func (p *Process) Start() {
	p.startGoroutine(func() {
		if p.spec.Run != nil {
			p.host.OnExit(p.spec.Run(p.stopContext, NewRESTConfig(p.host)), stack.Frame{})
		} else if mgr := p.setUpManager(); mgr != nil {
			p.host.OnExit(p.runManager(mgr), stack.Frame{})
		}
	})
}

// Stop asks the operator to shut down.
func (p *Process) Stop() {
	if !p.isElecting() {
		p.stop()
	}
}

// Kill terminates the process. The host must already ignore its requests.
func (p *Process) Kill() {
	unregisterProcess(p.label)
	p.kill()
	p.Stop()
}

// Killed returns a channel that Kill closes.
func (p *Process) Killed() <-chan struct{} { return p.killContext.Done() }

// GetKillContext returns a context that Kill cancels.
func (p *Process) GetKillContext() context.Context { return p.killContext }

// GetLastError returns the latest error that the process logged, or nil.
func (p *Process) GetLastError() error {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return p.lastError
}

// FindBlockedSource returns the "file:line" at which a goroutine of the process is blocked in user code, or
// "".
func (p *Process) FindBlockedSource() string {
	for _, g := range stack.ListGoroutines() {
		if g.Source != "" && g.Labels[labelKey] == p.label {
			return g.Source
		}
	}
	return ""
}

// startGoroutine runs f on a goroutine with the process's label, which its child goroutines inherit.
func (p *Process) startGoroutine(f func()) {
	go func() {
		pprof.SetGoroutineLabels(pprof.WithLabels(context.Background(), pprof.Labels(labelKey, p.label)))
		defer func() {
			if value := recover(); value != nil {
				p.host.OnPanic(value, stack.FindCaller())
			}
		}()
		f()
	}()
}

func (p *Process) reportConfigError(format string, args ...any) {
	err := fmt.Errorf(format, args...)
	if p.spec.Name != "" {
		err = fmt.Errorf("operator %s: %w", p.spec.Name, err)
	}
	p.host.OnConfigError(err)
}

// NewRESTConfig returns a client configuration that sends every request to transport. No server can listen on
// port 0, so a client that discards the transport reaches none.
func NewRESTConfig(transport http.RoundTripper) *rest.Config {
	return &rest.Config{
		Host:          "http://127.0.0.1:0",
		Transport:     transport,
		WrapTransport: func(inner http.RoundTripper) http.RoundTripper { return redirectUpgrade(inner, inner) },
		QPS:           -1,
		UserAgent:     "manager",
		ContentConfig: rest.ContentConfig{ContentType: runtime.ContentTypeJSON},
	}
}
