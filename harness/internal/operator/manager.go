package operator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/levelcheck/levelcheck/harness/internal/stack"
)

// setUpManager creates a manager and calls Spec.Setup. On failure it reports an exit to the host and returns
// nil.
func (p *Process) setUpManager() *setupManager {
	options := p.buildManagerOptions()
	options.Controller.SkipNameValidation = new(true) // Each start repeats the names.
	p.webhooks = options.WebhookServer.(*webhookServer)
	mgr, err := p.newManager(options)
	if findNotRegisteredError(err) != nil {
		err = fmt.Errorf("%w; %s", err, addToSchemeHint)
	}
	if err != nil {
		p.host.OnExit(&SetupError{err}, stack.Frame{})
		return nil
	}
	return mgr
}

// newManager returns a manager on which Spec.Setup has run. After an error of Setup, it is not nil.
func (p *Process) newManager(options ctrl.Options) (*setupManager, error) {
	inner, err := ctrl.NewManager(NewRESTConfig(p.host), options)
	if err != nil {
		return nil, err
	}
	mgr := &setupManager{Manager: inner, process: p}
	return mgr, p.spec.Setup(p.stopContext, mgr)
}

const addToSchemeHint = "add the kind to Config.Scheme"

// findNotRegisteredError returns the error in err's chain that reports a kind missing from the scheme, or nil.
func findNotRegisteredError(err error) error {
	for err != nil && !runtime.IsNotRegisteredError(err) {
		err = errors.Unwrap(err)
	}
	return err
}

// runManager starts mgr. A manager whose context is canceled while it waits for its caches busy-loops, which
// would stop the virtual clock, so cancellation reaches mgr only after its caches have synced.
func (p *Process) runManager(mgr ctrl.Manager) error {
	ctx, cancel := context.WithCancel(context.WithoutCancel(p.stopContext))
	defer cancel()
	err := mgr.Add(cacheSyncHook(func() {
		if p.stopContext.Err() != nil {
			time.Sleep(time.Nanosecond) // Yield until the other runnables have started.
		}
		context.AfterFunc(p.stopContext, cancel)
	}))
	if err != nil {
		return err
	}
	return mgr.Start(ctx)
}

// cacheSyncHook runs once a manager's caches have synced.
type cacheSyncHook func()

func (cacheSyncHook) NeedLeaderElection() bool { return false }

func (f cacheSyncHook) Start(context.Context) error {
	f()
	return nil
}

// SetupError is the cause of an exit before the manager started.
type SetupError struct{ error }

func (e *SetupError) Error() string { return "Setup failed: " + e.error.Error() }

func (p *Process) buildManagerOptions() ctrl.Options {
	var o ctrl.Options
	if p.spec.Options != nil {
		o = p.spec.Options()
	}
	o.Scheme = cmp.Or(p.env.Scheme, o.Scheme)
	o.Logger, o.Controller.Logger = p.newLogger(), p.newLogger()
	o.Metrics, o.HealthProbeBindAddress, o.PprofBindAddress = metricsserver.Options{BindAddress: "0"}, "", ""
	o.WebhookServer = newWebhookServer()
	// These fields could contain the address of a real cluster.
	o.LeaderElectionConfig, o.Client.HTTPClient, o.Cache.HTTPClient = nil, nil, nil
	o.LeaderElectionNamespace = cmp.Or(o.LeaderElectionNamespace, "default")
	if o.MapperProvider == nil {
		o.MapperProvider = p.env.newMapper
	}

	// Killing the process cancels every runnable immediately.
	base := o.BaseContext
	o.BaseContext = func() context.Context {
		if base == nil {
			return p.killContext
		}
		ctx, cancel := context.WithCancel(base())
		context.AfterFunc(p.killContext, cancel)
		return ctx
	}
	if o.NewClient == nil {
		o.NewClient = newDecodingClient
	}
	p.instrumentCache(&o)
	return o
}

// minDefaultResyncPeriod is controller-runtime's default of ten hours, less its jitter. A shorter period comes from the
// operator's options, which can set one for each kind and namespace.
const minDefaultResyncPeriod = 9 * time.Hour

func (p *Process) instrumentCache(o *ctrl.Options) {
	newInformer, newCache := o.Cache.NewInformer, o.NewCache
	if newInformer == nil {
		newInformer = toolscache.NewSharedIndexInformer
	}
	if newCache == nil {
		newCache = cache.New
	}
	scheme, hasSyncPeriod := o.Scheme, o.Cache.SyncPeriod != nil
	o.Cache.NewInformer = func(lw toolscache.ListerWatcher, example runtime.Object, period time.Duration, indexers toolscache.Indexers) toolscache.SharedIndexInformer {
		if !hasSyncPeriod && period >= minDefaultResyncPeriod {
			period = 0 // The default resync, every ten hours, must not mask a missed event.
		}
		gvk, _ := apiutil.GVKForObject(example, scheme) // The cache has already resolved this type.
		return &orderedInformer{SharedIndexInformer: newInformer(newDecodingListWatch(lw, example), example, period, indexers), process: p, kind: gvk.Kind}
	}
	o.NewCache = func(config *rest.Config, options cache.Options) (cache.Cache, error) {
		inner, err := newCache(config, options)
		return recordingCache{Cache: inner, process: p}, err
	}
}

// NewReader returns an uncached client that sends every request to transport.
func (e Env) NewReader(transport http.RoundTripper) (client.Reader, error) {
	config, httpClient := NewRESTConfig(transport), &http.Client{Transport: transport}
	mapper, _ := e.newMapper(config, httpClient) // It never fails.
	return client.New(config, client.Options{HTTPClient: httpClient, Scheme: e.Scheme, Mapper: mapper})
}

func (e Env) newMapper(config *rest.Config, client *http.Client) (meta.RESTMapper, error) {
	return discoveringMapper{RESTMapper: e.Mapper, discover: func() (meta.RESTMapper, error) {
		return apiutil.NewDynamicRESTMapper(config, client)
	}}, nil
}

// discoveringMapper resolves known kinds without discovery requests, and uses discovery for CRDs created at
// run time.
type discoveringMapper struct {
	meta.RESTMapper
	discover func() (meta.RESTMapper, error)
}

func findOrDiscover[T any](m discoveringMapper, find func(meta.RESTMapper) (T, error)) (T, error) {
	found, err := find(m.RESTMapper)
	if !meta.IsNoMatchError(err) {
		return found, err
	}
	dynamic, err := m.discover()
	if err != nil {
		return found, err
	}
	return find(dynamic)
}

func (m discoveringMapper) RESTMapping(gk schema.GroupKind, versions ...string) (*meta.RESTMapping, error) {
	return findOrDiscover(m, func(in meta.RESTMapper) (*meta.RESTMapping, error) { return in.RESTMapping(gk, versions...) })
}

func (m discoveringMapper) RESTMappings(gk schema.GroupKind, versions ...string) ([]*meta.RESTMapping, error) {
	return findOrDiscover(m, func(in meta.RESTMapper) ([]*meta.RESTMapping, error) { return in.RESTMappings(gk, versions...) })
}

func (m discoveringMapper) KindFor(gvr schema.GroupVersionResource) (schema.GroupVersionKind, error) {
	return findOrDiscover(m, func(in meta.RESTMapper) (schema.GroupVersionKind, error) { return in.KindFor(gvr) })
}
