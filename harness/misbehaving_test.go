package harness_test

import (
	"context"
	"log"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
	"github.com/levelcheck/levelcheck/harness"
)

// reconcileHook is additional code that runs in each reconcile.
type reconcileHook func(context.Context, *widget.Reconciler, *v1.Widget) error

// newHookSetup returns the Setup of a controller that syncs each Widget, and then calls hook.
func newHookSetup(hook reconcileHook) func(ctrl.Manager) error {
	return func(mgr ctrl.Manager) error {
		r := widget.New(mgr)
		return widget.NewBuilder(mgr).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
			if err := r.SyncWidget(ctx, w); err != nil {
				return err
			}
			return hook(ctx, r, w)
		}))
	}
}

func newCallbackSetup(f func()) func(ctrl.Manager) error {
	return newHookSetup(func(context.Context, *widget.Reconciler, *v1.Widget) error { f(); return nil })
}

var (
	neverClosed      = make(chan struct{})
	getSharedChannel = sync.OnceValue(func() chan struct{} { return make(chan struct{}, 1) })
	sharedGroup      sync.WaitGroup
	retainedMemory   [][]byte
)

func recurse(depth int) int { return recurse(depth+1) + 1 } //nolint:staticcheck // endless recursion

const envtestHint = "LEVELCHECK_BACKEND=envtest"

// misbehaviorCases lists controllers that crash, hang or loop. If hasMarkedLine is true, the report must
// contain the line whose trailing comment is the case's name.
var misbehaviorCases = map[string]struct {
	setup         func(ctrl.Manager) error
	expectedTexts []string
	hasMarkedLine bool
}{
	"panic in Reconcile": {hasMarkedLine: true, expectedTexts: []string{"no-panic: panic: assignment to entry in nil map"}, setup: newCallbackSetup(func() {
		map[int]int(nil)[0]++ //nolint:staticcheck // panic in Reconcile
	})},
	"panic in a handler": {hasMarkedLine: true, expectedTexts: []string{"no-panic: panic: no mapping"}, setup: func(mgr ctrl.Manager) error {
		return widget.NewBuilder(mgr).Watches(&corev1.ConfigMap{}, handler.EnqueueRequestsFromMapFunc(func(context.Context, client.Object) []ctrl.Request {
			panic("no mapping") // panic in a handler
		})).Complete(widget.New(mgr))
	}},
	"panic in a goroutine": {hasMarkedLine: true, expectedTexts: []string{"no-panic: panic: in a goroutine", "create Widget"}, setup: newCallbackSetup(func() {
		go func() {
			panic("in a goroutine") // panic in a goroutine
		}()
	})},
	"os.Exit": {expectedTexts: []string{"no-panic: the process exited with status 3, through os.Exit; its last request was at status.go:"}, setup: newCallbackSetup(func() {
		os.Exit(3)
	})},
	"os.Exit with success": {hasMarkedLine: true, expectedTexts: []string{"no-panic:", "os.Exit(0)"}, setup: newCallbackSetup(func() {
		os.Exit(0) // os.Exit with success
	})},
	"klog.Fatal": {hasMarkedLine: true, expectedTexts: []string{"no-panic:", "unrecoverable error"}, setup: newCallbackSetup(func() {
		klog.Fatal("unrecoverable error") // klog.Fatal
	})},
	"log.Fatal": {hasMarkedLine: true, expectedTexts: []string{"no-panic:", "log.Fatal: unrecoverable error"}, setup: newCallbackSetup(func() {
		log.Fatal("unrecoverable error") // log.Fatal
	})},
	"a signal handler in Setup": {hasMarkedLine: true, expectedTexts: []string{"no-panic:", "cannot call SetupSignalHandler"}, setup: func(mgr ctrl.Manager) error {
		ctrl.SetupSignalHandler() // a signal handler in Setup
		return setUpWidgets(mgr)
	}},
	"endless recursion": {hasMarkedLine: true, expectedTexts: []string{"no-panic: fatal error: stack overflow"}, setup: newCallbackSetup(func() { log.Print(recurse(0)) })},
	"endless loop": {hasMarkedLine: true, expectedTexts: []string{"convergence: endless loop: the operator keeps using the CPU"}, setup: newCallbackSetup(func() {
		for i := 0; i >= 0; i = (i + 1) % 7 { // endless loop
		}
	})},
	"endless allocation": {expectedTexts: []string{"convergence: endless loop: the operator allocates", "misbehaving_test.go:"}, setup: newCallbackSetup(func() {
		for {
			retainedMemory = append(retainedMemory, make([]byte, 64<<20))
		}
	})},
	"deadlock": {hasMarkedLine: true, expectedTexts: []string{"convergence: deadlock"}, setup: newCallbackSetup(func() {
		var mutex sync.Mutex
		mutex.Lock()
		mutex.Lock() //nolint:staticcheck // deadlock
	})},
	"deadlock on a channel": {hasMarkedLine: true, expectedTexts: []string{"convergence: no progress: the reconcile of Widget default/a never returns"}, setup: newCallbackSetup(func() {
		<-make(chan int) // deadlock on a channel
	})},
	"endless writes": {expectedTexts: []string{"convergence: hot loop", "status.revisions"}, setup: newHookSetup(func(ctx context.Context, r *widget.Reconciler, w *v1.Widget) error {
		return r.UpdateStatus(ctx, w, func() { w.Status.Revisions++ })
	})},
	// A request's source is the innermost frame outside a test file, if any, so this case uses no shared reconciler.
	"endless creates": {hasMarkedLine: true, expectedTexts: []string{"convergence: hot loop: Secret objects are created"}, setup: func(mgr ctrl.Manager) error {
		return widget.NewBuilder(mgr).Complete(reconcile.Func(func(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
			var w v1.Widget
			if err := mgr.GetClient().Get(ctx, request.NamespacedName, &w); err != nil {
				return ctrl.Result{}, client.IgnoreNotFound(err)
			}
			for i := 0; ; i++ {
				_ = mgr.GetClient().Create(ctx, &corev1.Secret{ObjectMeta: widget.NewChildMeta(&w, strconv.Itoa(i))}) // endless creates
			}
		}))
	}},
	"a package-level channel": {hasMarkedLine: true, expectedTexts: []string{"inconclusive: the operator waits (select)", envtestHint}, setup: newHookSetup(func(ctx context.Context, _ *widget.Reconciler, _ *v1.Widget) error {
		select { // a package-level channel
		case <-neverClosed:
		case <-time.After(time.Second):
		}
		return ctx.Err()
	})},
	"a channel from an earlier start": {hasMarkedLine: true, expectedTexts: []string{"inconclusive: the operator keeps a channel", envtestHint}, setup: newCallbackSetup(func() {
		getSharedChannel() <- struct{}{} // a channel from an earlier start
		<-getSharedChannel()
	})},
	"a package-level WaitGroup": {hasMarkedLine: true, expectedTexts: []string{"inconclusive: the operator waits (sync.WaitGroup.Wait)", envtestHint}, setup: newCallbackSetup(func() {
		sharedGroup.Go(func() { time.Sleep(time.Second) })
		sharedGroup.Wait() // a package-level WaitGroup
	})},
	"sleeping with a mutex": {hasMarkedLine: true, expectedTexts: []string{"inconclusive: the operator waits for a mutex", envtestHint}, setup: newCallbackSetup(func() {
		var mutex sync.Mutex
		mutex.Lock()
		defer mutex.Unlock()
		go func() { mutex.Lock(); defer mutex.Unlock() }()
		time.Sleep(time.Second) // sleeping with a mutex
	})},
	"waiting in Setup": {hasMarkedLine: true, expectedTexts: []string{"inconclusive: the operator waits (chan receive)", envtestHint}, setup: func(ctrl.Manager) error {
		<-neverClosed // waiting in Setup
		return nil
	}},
	"a socket": {hasMarkedLine: true, expectedTexts: []string{"inconclusive: the operator waits (IO wait)", envtestHint}, setup: func(mgr ctrl.Manager) error {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return err
		}
		go func() {
			_, _ = listener.Accept() // a socket
		}()
		return setUpWidgets(mgr)
	}},
}

// snapshotGlobals returns a sample of the process-wide state that levelcheck changes during a run.
func snapshotGlobals() []any {
	return []any{os.Getenv("HOME"), os.Getenv("KUBECONFIG"), os.Getenv("GODEBUG"), wait.NeverStop, utilruntime.ReallyCrash, log.Writer()}
}

func TestScenarioMisbehaving(t *testing.T) {
	skipUnlessSubprocess(t)
	for name, testCase := range misbehaviorCases {
		t.Run(name, func(t *testing.T) {
			before := snapshotGlobals()
			t.Run("check", func(t *testing.T) { harness.Check(t, newWidgetConfig(testCase.setup)) })
			t.Run("sibling", func(t *testing.T) {
				assert.Equal(t, before, snapshotGlobals())
			})
		})
	}
}

func assertMisbehaviorReported(t *testing.T, name string, env ...string) {
	t.Helper()
	result := testProcess{Test: "TestScenarioMisbehaving/" + name, Env: env, Flags: []string{"-test.v"}}.run(t)
	testCase := misbehaviorCases[name]
	result.requireFailure(t, testCase.expectedTexts...)
	if testCase.hasMarkedLine {
		result.requireFailure(t, findMarkedLine(t, name))
	}
	assert.Regexp(t, `--- PASS: \S+/sibling`, result.Output)
	saved, err := filepath.Glob(filepath.Join(result.Dir, "testdata/levelcheck/*/*/check/*.yaml"))
	require.NoError(t, err)
	assert.Len(t, saved, 1)
}

func TestMisbehavingControllerIsReportedAndIsolated(t *testing.T) {
	t.Parallel()
	for name := range misbehaviorCases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			assertMisbehaviorReported(t, name, shortSearchEnv...)
		})
	}
}

func TestMisbehavingControllerIsReportedInProcess(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"panic in Reconcile", "klog.Fatal", "log.Fatal", "deadlock", "a socket"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			assertMisbehaviorReported(t, name, "LEVELCHECK_WORKERS=0")
		})
	}
}
