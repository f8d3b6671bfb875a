package backend

import (
	"context"
	"sync"
)

// eventBuffer buffers the items that a watch connection delivers. Only drain may be called in a bubble.
type eventBuffer[T any] struct {
	mutex sync.Mutex
	items []T
	// All items up to revision have been received. closeErr is set when the connection closes.
	revision int64
	closeErr error
	changed  chan struct{}
}

func newEventBuffer[T any](revision int64) *eventBuffer[T] {
	return &eventBuffer[T]{revision: revision, changed: make(chan struct{})}
}

func (b *eventBuffer[T]) update(change func()) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	change()
	close(b.changed)
	b.changed = make(chan struct{})
}

func (b *eventBuffer[T]) add(revision int64, items ...T) {
	b.update(func() { b.items, b.revision = append(b.items, items...), max(b.revision, revision) })
}

func (b *eventBuffer[T]) closeWithError(err error) { b.update(func() { b.closeErr = err }) }

// waitForRevision blocks until revision is reached, the connection closes or ctx is done.
func (b *eventBuffer[T]) waitForRevision(ctx context.Context, revision int64) error {
	for {
		b.mutex.Lock()
		reached, closeErr, changed := b.revision, b.closeErr, b.changed
		b.mutex.Unlock()
		if reached >= revision {
			return nil
		}
		if closeErr != nil {
			return closeErr
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (b *eventBuffer[T]) drain() []T {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	items := b.items
	b.items = nil
	return items
}
