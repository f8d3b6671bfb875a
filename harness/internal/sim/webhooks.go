package sim

import (
	"errors"
	"time"
)

// webhookDispatcher passes the server's admission and conversion reviews to the operators' handlers.
type webhookDispatcher struct {
	supervisor *supervisor
	transport  *transport
	// operatorByPath holds indexes into supervisor.operators.
	operatorByPath map[string]int
}

// ensureProcess returns the process that serves the webhooks of an operator, and starts it on first use.
func (d *webhookDispatcher) ensureProcess(operatorIndex int) *process {
	op := d.supervisor.operators[operatorIndex]
	if op.webhookProcess == nil {
		p, isReady := d.supervisor.newProcess(op, webhookReplicaIndex), false
		op.webhookProcess = p
		p.StartWebhooks(func(paths []string) {
			d.supervisor.scheduler.callFromProcess(p, func() { p.webhookPaths, isReady = paths, true })
		})
		d.runProcessTasks(p, webhookStartTimeout, &isReady)
	}
	return op.webhookProcess
}

// sendReview implements api.Webhooks. The server calls it in the middle of a request.
func (d *webhookDispatcher) sendReview(path string, review []byte) (body []byte, err error) {
	if d.transport.isServingUnscheduled {
		return nil, errors.New("webhooks are not called for the Events of a broadcaster")
	}
	p, isDone := d.ensureProcess(d.operatorByPath[path]), false
	d.runProcessTasks(p, 0, &isDone) // Deliver the pending events to its cache.
	if !p.isKilled {
		p.SendReview(path, review, func(responseBody []byte, responseErr error) {
			d.supervisor.scheduler.callFromProcess(p, func() { body, err, isDone = responseBody, responseErr, true })
		})
		d.supervisor.scheduler.hasRunnableGoroutines = true
		d.runProcessTasks(p, webhookTimeout, &isDone)
	}
	if !isDone {
		return nil, errors.New("the webhook did not respond")
	}
	return body, err
}

// runProcessTasks runs only the tasks of p, until isDone is set or timeout has passed.
func (d *webhookDispatcher) runProcessTasks(p *process, timeout time.Duration, isDone *bool) {
	scheduler, deadline := d.supervisor.scheduler, time.Now().Add(timeout)
	for range 2 * d.supervisor.detector.timeouts.maxRequests { // A request and its response are one task each.
		switch index := scheduler.selectTask(p, false); {
		case *isDone || p.isKilled || d.supervisor.recorder.harnessError != nil:
			return
		case index >= 0:
			scheduler.runTask(index)
		case time.Now().Before(deadline):
			scheduler.sleepUntil(deadline)
		default:
			return
		}
	}
}
