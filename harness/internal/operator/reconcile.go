package operator

import (
	"context"
	"fmt"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/controller-runtime/pkg/controller"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/harness/internal/stack"
)

// Reconcile is one call of a controller's Reconcile method.
type Reconcile struct {
	Record history.Reconcile
	// QueueKey is equal for all reconciles of one request by one controller.
	QueueKey string
	// Retry is true if the result asked for a rate-limited requeue. RequeueAfter is the requested delay, or 0.
	Retry        bool
	RequeueAfter time.Duration

	mutex sync.Mutex
}

// RecordRead records that the reconcile has read this version of o.
func (p *Reconcile) RecordRead(o metav1.Object) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.Record.Reads = append(p.Record.Reads, history.Read{UID: o.GetUID(), ResourceVersion: o.GetResourceVersion()})
}

// CountReads returns the number of reads so far.
func (p *Reconcile) CountReads() int {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return len(p.Record.Reads)
}

// FindReconcile returns the running reconcile that ctx belongs to, or nil.
func (p *Process) FindReconcile(ctx context.Context) *Reconcile {
	id := controller.ReconcileIDFromContext(ctx)
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return p.reconciles[id]
}

// recordingCache records the objects that each reconcile reads.
type recordingCache struct {
	cache.Cache
	process *Process
}

// WaitForCacheSync also returns true once the process is killed, so that a starting manager terminates.
func (c recordingCache) WaitForCacheSync(ctx context.Context) bool {
	return c.Cache.WaitForCacheSync(ctx) || c.process.killContext.Err() != nil
}

// maxKindLookups is the number of failed lookups of a watched kind after which the process exits.
// controller-runtime retries every ten seconds.
const maxKindLookups = 6

// GetInformer reports a watch that cannot start. controller-runtime only logs the error and retries for longer
// than a run lasts, so the test would pass although that controller never ran.
func (c recordingCache) GetInformer(ctx context.Context, o client.Object, opts ...cache.InformerGetOption) (cache.Informer, error) {
	informer, err := c.Cache.GetInformer(ctx, o, opts...)
	if err == nil || !stack.IsCalledFrom("sigs.k8s.io/controller-runtime/pkg/internal/source.") {
		return informer, err
	}
	switch p := c.process; {
	case findNotRegisteredError(err) != nil:
		p.reportConfigError("%v; %s", err, addToSchemeHint)
	case !meta.IsNoMatchError(err):
	case p.countFailedLookup(o) < maxKindLookups:
		p.host.OnReconcileEnd(&Reconcile{QueueKey: err.Error(), Retry: true}) // An operator may still create the CRD.
	default:
		gvk, _ := apiutil.GVKForObject(o, p.env.Scheme) // The cache has already resolved this type.
		p.host.OnExit(&SetupError{fmt.Errorf("it watches %s in %s, which the cluster does not serve; add its CRD to Config.CRDs", gvk.Kind, gvk.GroupVersion())}, stack.Frame{})
	}
	return informer, err
}

// countFailedLookup increments and returns the number of failed lookups of example's kind.
func (p *Process) countFailedLookup(example client.Object) int {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.failedLookups == nil {
		p.failedLookups = map[client.Object]int{}
	}
	p.failedLookups[example]++
	return p.failedLookups[example]
}

func (c recordingCache) Get(ctx context.Context, key client.ObjectKey, o client.Object, opts ...client.GetOption) error {
	err := c.Cache.Get(ctx, key, o, opts...)
	if running := c.process.FindReconcile(ctx); err == nil && running != nil {
		running.RecordRead(o)
	}
	return err
}

func (c recordingCache) List(ctx context.Context, list client.ObjectList, opts ...client.ListOption) error {
	err := c.Cache.List(ctx, list, opts...)
	running := c.process.FindReconcile(ctx)
	if err != nil || running == nil {
		return err
	}
	return meta.EachListItem(list, func(item runtime.Object) error {
		if o, ok := item.(metav1.Object); ok {
			running.RecordRead(o)
		}
		return nil
	})
}
