package backend

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/levelcheck/levelcheck/models/api"
)

// bubbleBridge lets a goroutine in a synctest bubble wait for network I/O. The I/O runs outside the bubble and every
// channel is created there, so the virtual clock does not advance during the wait.
type bubbleBridge struct {
	jobs    chan job
	results chan chan error
	// reviews delivers the server's webhook calls to a waiting caller.
	reviews chan *review
	// waiterCount is the number of callers that are waiting for the server and not handling a review.
	waiterCount atomic.Int32
}

type job func(context.Context) error

const (
	// serverTimeout exceeds the API server's request timeout of one minute.
	serverTimeout    = 90 * time.Second
	progressInterval = 20 * time.Millisecond
)

// newBubbleBridge must be called outside any bubble. It calls recordProgress periodically while a caller waits.
func newBubbleBridge(ctx context.Context, recordProgress func()) *bubbleBridge {
	b := &bubbleBridge{jobs: make(chan job), results: make(chan chan error), reviews: make(chan *review)}
	go func() {
		ticker := time.NewTicker(progressInterval)
		defer ticker.Stop()
		for {
			select {
			case <-ctx.Done():
				return
			case <-ticker.C:
				if b.waiterCount.Load() > 0 {
					recordProgress()
				}
			case run := <-b.jobs:
				result := make(chan error, 1)
				b.results <- result
				go func() {
					ctx, cancel := context.WithTimeout(ctx, serverTimeout)
					defer cancel()
					result <- run(ctx)
				}()
			}
		}
	}()
	return b
}

// runOutsideBubble runs a job and waits for its result. If webhooks is not nil, it handles reviews while it waits.
func (b *bubbleBridge) runOutsideBubble(webhooks api.Webhooks, run job) error {
	b.waiterCount.Add(1)
	defer b.waiterCount.Add(-1)
	b.jobs <- run
	result, reviews := <-b.results, b.reviews
	if webhooks == nil {
		reviews = nil
	}
	for {
		select {
		case err := <-result:
			return err
		case r := <-reviews:
			b.waiterCount.Add(-1)
			r.response, r.err = webhooks(r.path, r.body)
			b.waiterCount.Add(1)
			close(r.done)
		}
	}
}
