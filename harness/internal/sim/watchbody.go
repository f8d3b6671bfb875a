package sim

import (
	"context"
	"io"
	"sync"

	"github.com/levelcheck/levelcheck/models/api"
)

// watchBody is the response body of a watch. Writing to it never blocks.
type watchBody struct {
	ctx     context.Context
	updated chan struct{}
	// unread is the remainder of the event that Read has partly returned.
	unread []byte

	mutex             sync.Mutex
	events            []api.Event
	isEnded, isClosed bool
}

func newWatchBody(ctx context.Context) *watchBody {
	return &watchBody{ctx: ctx, updated: make(chan struct{}, 1)}
}

func (b *watchBody) update(modify func()) {
	b.mutex.Lock()
	modify()
	b.mutex.Unlock()
	notify(b.updated)
}

func (b *watchBody) write(events ...api.Event) {
	b.update(func() { b.events = append(b.events, events...) })
}

// end makes reads return io.EOF after the buffered events.
func (b *watchBody) end() { b.update(func() { b.isEnded = true }) }

func (b *watchBody) Close() error {
	b.update(func() { b.isEnded, b.isClosed = true, true })
	return nil
}

// isAbandoned reports whether the client has closed the body or canceled the request.
func (b *watchBody) isAbandoned() bool {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.isClosed || b.ctx.Err() != nil
}

func (b *watchBody) Next() (api.Event, error) {
	for {
		b.mutex.Lock()
		events, isEnded := b.events, b.isEnded
		b.events = events[min(1, len(events)):]
		b.mutex.Unlock()
		if len(events) > 0 {
			return events[0], nil
		}
		if isEnded {
			return api.Event{}, io.EOF
		}
		select {
		case <-b.updated:
		case <-b.ctx.Done():
			return api.Event{}, io.EOF // Another error would become a watch event that has no receiver.
		}
	}
}

func (b *watchBody) Read(buffer []byte) (int, error) {
	if len(b.unread) == 0 {
		event, err := b.Next()
		if err != nil {
			return 0, err
		}
		b.unread = event.Frame()
	}
	length := copy(buffer, b.unread)
	b.unread = b.unread[length:]
	return length, nil
}
