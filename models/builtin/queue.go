package builtin

import (
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/levelcheck/levelcheck/models/api"
)

// queueKey identifies one object in the queue of one controller.
type queueKey struct {
	id  controllerID
	key api.Key
}

// enqueue appends key to the controller's FIFO queue, unless it is already queued.
func (c *Controllers) enqueue(id controllerID, key api.Key) {
	if item := (queueKey{id, key}); !c.queued.Has(item) {
		c.queued.Insert(item)
		c.queues[id] = append(c.queues[id], key)
	}
}

// dequeue removes the first item of the controller's queue, which must not be empty.
func (c *Controllers) dequeue(id controllerID) queueKey {
	item := queueKey{id, c.queues[id][0]}
	c.queues[id] = c.queues[id][1:]
	c.queued.Delete(item)
	return item
}

// timer enqueues key for a controller at deadline.
type timer struct {
	deadline time.Time
	queueKey
	// isStartup is true if a Pod starts or becomes ready at deadline.
	isStartup bool
}

// addTimer sets t. An earlier sync of its key cancels it.
func (c *Controllers) addTimer(t timer) {
	i := len(c.timers)
	for i > 0 && c.timers[i-1].deadline.After(t.deadline) {
		i--
	}
	c.timers = slices.Insert(c.timers, i, t)
	c.timerCounts[t.queueKey]++
}

func (c *Controllers) cancelTimers(item queueKey) {
	if c.timerCounts[item] > 0 {
		c.timers = slices.DeleteFunc(c.timers, func(t timer) bool { return t.queueKey == item })
	}
	delete(c.timerCounts, item)
}

// checkDeadline reports whether deadline has passed. If not, it requeues the current key for that time.
func (c *Controllers) checkDeadline(deadline time.Time) bool {
	return c.checkTimer(timer{deadline: deadline, queueKey: c.currentSync.queueKey})
}

// checkStartupDeadline is checkDeadline for the time at which a Pod starts or becomes ready.
func (c *Controllers) checkStartupDeadline(deadline time.Time) bool {
	return c.checkTimer(timer{deadline: deadline, queueKey: c.currentSync.queueKey, isStartup: true})
}

func (c *Controllers) checkTimer(t timer) bool {
	if !t.deadline.After(time.Now()) {
		return true
	}
	c.addTimer(t)
	return false
}

func (c *Controllers) fireTimers() {
	for len(c.timers) > 0 && !c.timers[0].deadline.After(time.Now()) {
		c.enqueue(c.timers[0].id, c.timers[0].key)
		c.timerCounts[c.timers[0].queueKey]--
		c.timers = c.timers[1:]
	}
}

// A real controller retries indefinitely. These stop until the next change, so that the cluster becomes
// quiescent. Server errors get more retries, because an unavailable webhook causes them.
const (
	maxClientErrorRetries = 5
	maxServerErrorRetries = 100
	maxBackoff            = 16 * time.Second
)

func (c *Controllers) scheduleRetry(item queueKey, err error) {
	if err == nil || c.findSubject(item.key) == nil {
		delete(c.retryCounts, item)
		return
	}
	if n := c.retryCounts[item]; n < maxClientErrorRetries || n < maxServerErrorRetries && isServerError(err) {
		c.retryCounts[item]++
		c.addTimer(timer{deadline: time.Now().Add(computeBackoff(n)), queueKey: item})
	}
}

// computeBackoff returns the delay after n failures.
func computeBackoff(n int) time.Duration {
	return min(time.Second<<min(n, 10), maxBackoff)
}

func isServerError(err error) bool {
	return apierrors.IsInternalError(err) || apierrors.IsServiceUnavailable(err) ||
		apierrors.IsTimeout(err) || apierrors.IsTooManyRequests(err)
}
