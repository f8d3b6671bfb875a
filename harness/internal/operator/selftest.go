package operator

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/uuid"
	corev1 "k8s.io/api/core/v1"
	k8sruntime "k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/levelcheck/levelcheck/harness/internal/stack"
	"github.com/levelcheck/levelcheck/models/network"
)

// RunnableGoroutinesMetric is the runtime metric that counts goroutines waiting for a processor.
const RunnableGoroutinesMetric = "/sched/goroutines/runnable:goroutines"

// RunInBubble runs body in a synctest bubble, and reports whether goroutines were left blocked in it.
// A goroutine leak is not a logic error of an operator, so synctest's panic for it is recovered.
func RunInBubble(t *testing.T, body func()) (leaked bool) {
	defer func() {
		value := recover()
		if leaked = strings.Contains(fmt.Sprint(value), "main bubble goroutine has exited"); value != nil && !leaked {
			panic(value)
		}
	}()
	synctest.Test(t, func(*testing.T) { body() })
	return false
}

// RunSelfTest verifies the behavior of Go and of the Kubernetes libraries that levelcheck depends on
// and that has no public API. Call it after IsolateGlobals.
func RunSelfTest(t *testing.T) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("synctest's panic text: unexpected panic: %v", value)
		}
		if err != nil {
			err = fmt.Errorf("self-test failed with %s and controller-runtime %s, so verdicts would be unreliable; update levelcheck, or use Go 1.27 and controller-runtime v0.24 or v0.25: %w",
				runtime.Version(), getControllerRuntimeVersion(), err)
		}
	}()
	leaked := RunInBubble(t, func() {
		// The other checks need labels: without them, klog's exit would terminate this program.
		if err = checkGoroutineDumps(); err == nil {
			err = errors.Join(checkReconcileLog(), checkClientGlobals())
		}
		go func() { select {} }()
	})
	if !leaked {
		return errors.Join(err, errors.New("synctest's panic text: a leaked goroutine was not reported"))
	}
	return err
}

func getControllerRuntimeVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, module := range info.Deps {
			if module.Path == "sigs.k8s.io/controller-runtime" {
				return module.Version
			}
		}
	}
	return "(unknown version)"
}

// eventHost is a Host that records one line of text for each call.
type eventHost struct {
	mutex  sync.Mutex
	events []string
}

func (h *eventHost) record(format string, args ...any) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	h.events = append(h.events, fmt.Sprintf(format, args...))
}

func (h *eventHost) RoundTrip(request *http.Request) (*http.Response, error) {
	h.record("request %s", request.URL.Path)
	return nil, errors.ErrUnsupported
}

func (h *eventHost) OnReconcileStart(r *Reconcile) {
	h.record("start %s %s", r.Record.Controller, r.Record.Subject.Name)
}

func (h *eventHost) OnReconcileEnd(r *Reconcile) {
	h.record("end retry=%t after=%s error=%t", r.Retry, r.RequeueAfter, r.Record.Err != "")
}

func (h *eventHost) GetNetwork() network.Client       { return network.Client{} }
func (h *eventHost) IsClusterHost(string) bool        { return false }
func (h *eventHost) OnCacheList() *rand.Rand          { return nil }
func (h *eventHost) OnPanic(value any, _ stack.Frame) { h.record("panic %v", value) }
func (h *eventHost) OnExit(error, stack.Frame)        { h.record("exit") }
func (h *eventHost) OnConfigError(error)              { h.record("config error") }

// checkEvents runs spec for five seconds of virtual time, and compares the host's events with expected.
func checkEvents(subject string, spec Spec, expected ...string) error {
	host := &eventHost{}
	process := New(spec, Env{Scheme: k8sruntime.NewScheme()}, host)
	process.Start()
	time.Sleep(5 * time.Second)
	host.mutex.Lock()
	actual := slices.Clone(host.events)
	host.mutex.Unlock()
	process.Kill()
	synctest.Wait()
	if !slices.Equal(actual, expected) {
		return fmt.Errorf("%s: observed %q; expected %q", subject, actual, expected)
	}
	return nil
}

func checkReconcileLog() error {
	results := []func() (ctrl.Result, error){
		func() (ctrl.Result, error) { return ctrl.Result{}, errors.ErrUnsupported },
		func() (ctrl.Result, error) { return ctrl.Result{Requeue: true}, nil }, //nolint:staticcheck // Operators still use it.
		func() (ctrl.Result, error) { return ctrl.Result{RequeueAfter: time.Second}, nil },
		func() (ctrl.Result, error) { panic("expected") },
		func() (ctrl.Result, error) { return ctrl.Result{}, nil },
	}
	enqueue := source.Func(func(_ context.Context, queue workqueue.TypedRateLimitingInterface[ctrl.Request]) error {
		queue.Add(ctrl.Request{Name: "a"})
		return nil
	})
	reconciler := reconcile.Func(func(ctx context.Context, _ ctrl.Request) (ctrl.Result, error) {
		if process := getCurrentProcess(); process == nil || process.FindReconcile(ctx) == nil {
			return ctrl.Result{}, reconcile.TerminalError(errors.New("the reconcile is not identified"))
		}
		next := results[0]
		results = results[1:]
		return next()
	})
	setUp := func(eventSource func(ctrl.Manager) source.Source) Spec {
		return Spec{Setup: func(_ context.Context, mgr ctrl.Manager) error {
			return ctrl.NewControllerManagedBy(mgr).Named("selftest").WatchesRawSource(eventSource(mgr)).Complete(reconciler)
		}}
	}
	const start, failed = "start selftest a", "end retry=true after=0s error=true"
	return errors.Join(
		checkEvents("controller-runtime's reconcile log messages", setUp(func(ctrl.Manager) source.Source { return enqueue }),
			start, failed, start, "end retry=true after=0s error=false", start, "end retry=false after=1s error=false",
			start, "panic expected", failed, start, "end retry=false after=0s error=false"),
		// One report comes from recordingCache.GetInformer, and one from the logged error.
		checkEvents("controller-runtime's watch of an unregistered kind", setUp(func(mgr ctrl.Manager) source.Source {
			return source.Kind(mgr.GetCache(), &corev1.Pod{}, &handler.TypedEnqueueRequestForObject[*corev1.Pod]{})
		}), "config error", "config error"),
	)
}

func checkClientGlobals() error {
	// The file is only parsed. The address is the loopback port that no server can listen on.
	file := filepath.Join(filepath.Dir(clientcmd.RecommendedHomeFile), fmt.Sprint("selftest-", os.Getpid()))
	if err := os.WriteFile(file, []byte("clusters: [{name: a, cluster: {server: 'http://127.0.0.1:0'}}]"), 0o600); err != nil {
		return err
	}
	defer os.Remove(file) //nolint:errcheck // The directory is temporary.
	return checkEvents("client-go's global variables", Spec{Run: func(ctx context.Context, _ *rest.Config) error {
		_, _ = clientcmd.LoadFromFile(file) // The host must record the rejection.
		client := discovery.NewDiscoveryClientForConfigOrDie(ctrl.GetConfigOrDie()).RESTClient()
		client.Get().AbsPath("/version").Do(ctx)
		// The default error handlers would sleep until a timestamp of the real clock.
		utilruntime.HandleError(errors.ErrUnsupported)
		utilruntime.HandleError(errors.ErrUnsupported)
		canceled, cancel := context.WithCancel(ctx)
		cancel()
		if client.Get().Do(canceled); canceledRequestCount.Load() == 0 {
			return nil
		}
		func() {
			defer utilruntime.HandleCrash()
			panic("expected")
		}()
		klog.FlushAndExit(time.Second, 1)
		return nil
	}}, "config error", "request /version", "panic expected", "exit")
}

// readerFunc adapts a blocking function to io.Reader.
type readerFunc func()

func (f readerFunc) Read([]byte) (int, error) {
	f()
	return 0, errors.ErrUnsupported
}

func checkGoroutineDumps() error {
	sample := []metrics.Sample{{Name: RunnableGoroutinesMetric}}
	if metrics.Read(sample); sample[0].Value.Kind() != metrics.KindUint64 {
		return fmt.Errorf("the runtime has no metric %s", RunnableGoroutinesMetric)
	}
	var mutex sync.Mutex
	mutex.Lock()
	defer mutex.Unlock()
	process := New(Spec{}, Env{}, &eventHost{})
	defer process.Kill()
	for _, block := range []readerFunc{func() { time.Sleep(time.Second) }, mutex.Lock} {
		// Package uuid is not a controller library, so its frame stands for the user's code.
		process.startGoroutine(func() { _, _ = uuid.NewRandomFromReader(block) })
	}
	const maxDumps = 200
	for range maxDumps {
		runtime.Gosched()
		goroutines := stack.ListGoroutines()
		hasLabeled := func(matches func(stack.Goroutine) bool) bool {
			return slices.ContainsFunc(goroutines, func(g stack.Goroutine) bool {
				return g.Labels[labelKey] == process.label && g.BubbleID != 0 && g.Source != "" && matches(g)
			})
		}
		if slices.ContainsFunc(goroutines, stack.Goroutine.IsRunnable) && hasLabeled(stack.Goroutine.IsBlockedOnMutex) &&
			hasLabeled(func(g stack.Goroutine) bool { return g.IsSleeping() && g.IsDurablyBlocked() }) {
			return nil
		}
	}
	return errors.New("goroutine labels and wait states: the goroutine dump does not have the expected format")
}
