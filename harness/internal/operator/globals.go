package operator

import (
	"context"
	cryptorand "crypto/rand"
	"encoding/binary"
	"io"
	mathrand "math/rand"
	"math/rand/v2"
	"os"
	"os/signal"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/go-logr/logr"
	"github.com/google/uuid"
	"github.com/prometheus/client_golang/prometheus"
	utilrand "k8s.io/apimachinery/pkg/util/rand"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	clientmetrics "k8s.io/client-go/tools/metrics"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/levelcheck/levelcheck/harness/internal/stack"
)

// labelKey is the pprof label that identifies a goroutine's process. Labels are the only attribute that a
// goroutine inherits from its creator and that appears in a dump.
const labelKey = "levelcheck"

var (
	processByLabel sync.Map // label to *Process
	lastLabel      atomic.Uint64
	// isLogging is true if the latest process has Env.Log set.
	isLogging atomic.Bool
)

func registerProcess(p *Process) string {
	label := strconv.FormatUint(lastLabel.Add(1), 10)
	processByLabel.Store(label, p)
	isLogging.Store(p.env.Log != nil)
	canceledRequestCount.Store(0)
	return label
}

func unregisterProcess(label string) { processByLabel.Delete(label) }

// OwnsGoroutine reports whether g belongs to an operator process, running or killed.
func OwnsGoroutine(g stack.Goroutine) bool { return g.Labels[labelKey] != "" }

// getCurrentProcess returns the running process that the calling goroutine belongs to, or nil.
func getCurrentProcess() *Process {
	found, _ := processByLabel.Load(stack.GetLabel(labelKey))
	p, _ := found.(*Process)
	return p
}

// IsolateGlobals replaces global state so that operators can start repeatedly in a synctest bubble and cannot find a
// real cluster. The returned function restores everything except controller-runtime's logger, which can be set
// only once.
func IsolateGlobals(kubeconfig string) (restore func()) {
	restore = joinFuncs(
		swapEnv("GODEBUG", os.Getenv("GODEBUG")+",randseednop=0,tracebacklabels=1"),
		redirectKubeconfig(kubeconfig),
		redirectDefaultTransport(),
		// The default handlers include a rate limiter that stores a timestamp of the real clock.
		swapVariable(&utilruntime.ErrorHandlers, []utilruntime.ErrorHandler{func(ctx context.Context, err error, message string, values ...any) {
			klog.FromContext(ctx).Error(err, message, values...)
		}}),
		swapVariable(&utilruntime.PanicHandlers, []func(context.Context, any){handlePanic}),
		swapVariable(&utilruntime.ReallyCrash, false),
		// Blocking on a channel created outside the bubble would stop the virtual clock.
		swapVariable(&wait.NeverStop, nil),
		swapVariable(&klog.OsExit, handleExit),
		swapVariable[clientmetrics.LatencyMetric](&clientmetrics.RequestLatency, canceledRequestThrottle{}),
		swapVariable[metrics.RegistererGatherer](&metrics.Registry, noOpRegistry{}),
		swapVariable[prometheus.Registerer](&prometheus.DefaultRegisterer, noOpRegistry{}),
		swapVariable[io.Reader](&cryptorand.Reader, &globalRandom),
		func() { uuid.SetRand(nil) },
		redirectStandardLog(),
		klog.CaptureState().Restore,
	)
	SeedRandomSources(0)
	prepareSignals()
	uuid.SetRand(&globalRandom)
	ctrl.SetLogger(logr.New(&logSink{}))
	klog.SetLoggerWithOptions(logr.New(&logSink{}), klog.ContextualLogger(true))
	return restore
}

// joinFuncs returns a function that calls each of funcs.
func joinFuncs(funcs ...func()) func() {
	return func() {
		for _, f := range funcs {
			f()
		}
	}
}

// prepareSignals makes the runtime create the channels of package signal outside any bubble. Otherwise they
// would belong to the bubble of the first operator that calls signal.Notify.
var prepareSignals = sync.OnceFunc(func() {
	c := make(chan os.Signal, 1)
	signal.Notify(c, os.Interrupt)
	signal.Stop(c)
})

func swapVariable[T any](variable *T, value T) (restore func()) {
	old := *variable
	*variable = value
	return func() { *variable = old }
}

func swapEnv(name, value string) (restore func()) {
	old, wasSet := os.LookupEnv(name)
	_ = os.Setenv(name, value) // It fails only for a malformed name.
	return func() {
		if _ = os.Unsetenv(name); wasSet {
			_ = os.Setenv(name, old)
		}
	}
}

// noOpRegistry accepts the same metrics from every process start.
type noOpRegistry struct{ prometheus.Gatherers }

func (noOpRegistry) Register(prometheus.Collector) error  { return nil }
func (noOpRegistry) MustRegister(...prometheus.Collector) {}
func (noOpRegistry) Unregister(prometheus.Collector) bool { return true }

// SeedRandomSources reseeds every global random source that has a seed.
func SeedRandomSources(seed uint32) {
	mathrand.Seed(int64(seed)) //nolint:staticcheck // Libraries take their jitter from the global source.
	utilrand.Seed(int64(seed))
	var key [32]byte
	binary.LittleEndian.PutUint32(key[:], seed)
	globalRandom.mutex.Lock()
	defer globalRandom.mutex.Unlock()
	globalRandom.source.Seed(key)
}

var globalRandom seededReader

type seededReader struct {
	mutex  sync.Mutex
	source rand.ChaCha8
}

func (r *seededReader) Read(b []byte) (int, error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.source.Read(b)
}
