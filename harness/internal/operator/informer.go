package operator

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	toolscache "k8s.io/client-go/tools/cache"
)

// orderedInformer removes map iteration order from an informer's lists and notifications, so that runs are
// reproducible.
type orderedInformer struct {
	toolscache.SharedIndexInformer
	process *Process
	kind    string
}

type registration = toolscache.ResourceEventHandlerRegistration

func (i *orderedInformer) AddEventHandler(h toolscache.ResourceEventHandler) (registration, error) {
	return i.AddEventHandlerWithOptions(h, toolscache.HandlerOptions{})
}

func (i *orderedInformer) AddEventHandlerWithResyncPeriod(h toolscache.ResourceEventHandler, period time.Duration) (registration, error) {
	return i.AddEventHandlerWithOptions(h, toolscache.HandlerOptions{ResyncPeriod: &period})
}

func (i *orderedInformer) AddEventHandlerWithOptions(h toolscache.ResourceEventHandler, o toolscache.HandlerOptions) (registration, error) {
	wrapped := &orderedHandler{orderedInformer: i, inner: h, semaphore: make(chan struct{}, 1), delivered: map[objectName]any{}}
	handle, err := i.SharedIndexInformer.AddEventHandlerWithOptions(wrapped, o)
	if p := i.process; err == nil {
		p.mutex.Lock()
		defer p.mutex.Unlock()
		wrapped.handle = handle
		p.handlers = append(p.handlers, wrapped)
	}
	return handle, err
}

func (i *orderedInformer) RemoveEventHandler(handle registration) error {
	p := i.process
	p.mutex.Lock()
	p.handlers = slices.DeleteFunc(p.handlers, func(h *orderedHandler) bool { return h.handle == handle })
	p.mutex.Unlock()
	return i.SharedIndexInformer.RemoveEventHandler(handle)
}

func (i *orderedInformer) GetIndexer() toolscache.Indexer {
	return orderedIndexer{Indexer: i.SharedIndexInformer.GetIndexer(), host: i.process.host}
}

type orderedIndexer struct {
	toolscache.Indexer
	host Host
}

func (i orderedIndexer) List() []any { return i.orderObjects(i.Indexer.List()) }

func (i orderedIndexer) ByIndex(index, value string) ([]any, error) {
	objects, err := i.Indexer.ByIndex(index, value)
	return i.orderObjects(objects), err
}

func (i orderedIndexer) orderObjects(objects []any) []any {
	if len(objects) > 1 {
		sortByName(objects)
		if source := i.host.OnCacheList(); source != nil {
			source.Shuffle(len(objects), func(a, b int) { objects[a], objects[b] = objects[b], objects[a] })
		}
	}
	return objects
}

type objectName = toolscache.ObjectName

func getObjectName(object any) objectName {
	if o, ok := object.(metav1.Object); ok {
		return toolscache.MetaObjectToName(o)
	}
	n, _ := toolscache.DeletionHandlingObjectToName(object) // An object without a name sorts first.
	return n
}

func compareNames(a, b objectName) int {
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
}

func sortByName(objects []any) {
	slices.SortFunc(objects, func(a, b any) int { return compareNames(getObjectName(a), getObjectName(b)) })
}

// orderedHandler wraps one event handler of an informer.
type orderedHandler struct {
	orderedInformer *orderedInformer
	inner           toolscache.ResourceEventHandler
	handle          registration

	// semaphore is held while inner runs. It is a channel because a handler may call the API, and the
	// clock cannot move while a goroutine waits for a mutex.
	semaphore chan struct{}
	// delivered holds the latest version of each object that inner has received.
	delivered map[objectName]any

	mutex    sync.Mutex
	buffered []notification
}

// notification is an add if old is nil, a delete if new is nil, and otherwise an update.
type notification struct {
	objectName objectName
	old, new   any
}

func (h *orderedHandler) OnAdd(object any, initial bool) {
	if !initial {
		h.notify(notification{objectName: getObjectName(object), new: object})
		return
	}
	h.runExclusively(func() {
		if h.delivered[getObjectName(object)] != nil {
			return
		}
		// The store already holds the whole initial list, so deliver all of it now, sorted by name.
		objects := h.orderedInformer.GetStore().List()
		sortByName(objects)
		for _, o := range append(objects, object) {
			if n := getObjectName(o); h.delivered[n] == nil {
				h.delivered[n] = o
				h.inner.OnAdd(o, true)
			}
		}
	})
}

func (h *orderedHandler) OnUpdate(old, updated any) {
	h.notify(notification{objectName: getObjectName(updated), old: old, new: updated})
}

func (h *orderedHandler) OnDelete(object any) {
	h.notify(notification{objectName: getObjectName(object), old: object})
}

func (h *orderedHandler) notify(n notification) {
	if !h.orderedInformer.process.isBuffering.Load() {
		h.runExclusively(func() { h.deliver(n) })
		return
	}
	h.mutex.Lock()
	defer h.mutex.Unlock()
	h.buffered = append(h.buffered, n)
}

func (h *orderedHandler) runExclusively(f func()) {
	h.semaphore <- struct{}{}
	defer func() { <-h.semaphore }()
	f()
}

func (h *orderedHandler) deliver(n notification) {
	h.delivered[n.objectName] = n.new
	switch {
	case n.new == nil:
		delete(h.delivered, n.objectName)
		h.inner.OnDelete(n.old)
	case n.old == nil:
		h.inner.OnAdd(n.new, false)
	default:
		h.inner.OnUpdate(n.old, n.new)
	}
}

func (p *Process) listHandlers(kind string) []*orderedHandler {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	handlers := slices.DeleteFunc(slices.Clone(p.handlers), func(h *orderedHandler) bool { return kind != "" && h.orderedInformer.kind != kind })
	slices.SortStableFunc(handlers, func(a, b *orderedHandler) int { return cmp.Compare(a.orderedInformer.kind, b.orderedInformer.kind) })
	return handlers
}

// HasHandler reports whether the manager has a handler for a kind.
func (p *Process) HasHandler(kind string) bool { return len(p.listHandlers(kind)) > 0 }

// DeliverSorted buffers the informers' notifications while relist runs, and then delivers them sorted by name.
func (p *Process) DeliverSorted(relist func()) {
	p.isBuffering.Store(true)
	relist()
	p.isBuffering.Store(false)
	for _, h := range p.listHandlers("") {
		h.mutex.Lock()
		batch := h.buffered
		h.buffered = nil
		h.mutex.Unlock()
		if len(batch) == 0 {
			continue
		}
		slices.SortStableFunc(batch, func(a, b notification) int { return compareNames(a.objectName, b.objectName) })
		p.startGoroutine(func() {
			h.runExclusively(func() {
				for _, n := range batch {
					h.deliver(n)
				}
			})
		})
	}
}

// Resync delivers an update of every cached object to the handlers of kind, or of all kinds if kind is empty.
func (p *Process) Resync(kind string) {
	// With a goroutine for each handler, a worker could start between two of them.
	handlers := p.listHandlers(kind)
	p.startGoroutine(func() {
		for _, h := range handlers {
			h.runExclusively(func() {
				for _, n := range slices.SortedFunc(maps.Keys(h.delivered), compareNames) {
					h.inner.OnUpdate(h.delivered[n], h.delivered[n])
				}
			})
		}
	})
}
