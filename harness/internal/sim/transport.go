package sim

import (
	"errors"
	"net"
	"net/http"
	"slices"
	"syscall"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/harness/internal/operator"
	"github.com/levelcheck/levelcheck/harness/internal/stack"
	"github.com/levelcheck/levelcheck/internal/jsonvalue"
	"github.com/levelcheck/levelcheck/models/api"
	"github.com/levelcheck/levelcheck/models/network"
)

var (
	errUnreachable  = &net.OpError{Op: "dial", Net: "tcp", Err: syscall.ECONNREFUSED}
	errResponseLost = errors.New("http2: client connection lost")
	// killedResponse is the response to a killed process. No client retries it automatically.
	killedResponse = api.NewErrorResponse(apierrors.NewUnauthorized("levelcheck: this process has ended"))
)

// transport carries the operators' requests to the cluster. Serving a request and delivering its response
// are separate tasks.
type transport struct {
	scheduler  *scheduler
	recorder   *recorder
	detector   *quiescenceDetector
	cluster    *cluster
	watches    *watchHub
	injector   *faultInjector
	sites      *siteCollector
	conditions *clusterConditions
	isDetailed bool
	// arrivals holds the requests that were sent since the last waitUntilBlocked.
	arrivals []*pendingRequest
	// writeCount is the number of writes served, without those of Events and Leases.
	writeCount int
	// isServingUnscheduled is true while the server runs on an operator's goroutine.
	isServingUnscheduled bool
}

// roundTrip runs on a goroutine of p, and blocks until the response is delivered.
func (t *transport) roundTrip(p *process, httpRequest *http.Request) (*http.Response, error) {
	if httpRequest.Context().Err() == nil {
		operator.RecordRequest()
	}
	info, err := api.ParseRequestInfo(httpRequest)
	if err != nil {
		return nil, err
	}
	if info.Subresource != "" && network.IsHandledSubresource(info) {
		return operator.NewSubresourceTransport().RoundTrip(httpRequest)
	}
	request, err := newPendingRequest(p, httpRequest, info)
	if err != nil {
		return nil, err
	}
	if t.isDetailed {
		request.Source = stack.FindRequestSender()
	}
	t.scheduler.mutex.Lock()
	if p.isKilled || request.Verb == "" || request.isFromEventBroadcaster() {
		defer t.scheduler.mutex.Unlock()
		return t.serveUnscheduled(request)
	}
	t.addArrival(request)
	t.scheduler.mutex.Unlock()
	t.scheduler.wake()

	select {
	case result := <-request.response:
		if result.err == nil {
			operator.AttachDecodedObject(result.httpResponse, result.apiResponse)
		}
		return result.httpResponse, result.err
	case <-httpRequest.Context().Done():
		return nil, httpRequest.Context().Err()
	case <-p.Killed():
		return newHTTPResponse(httpRequest, killedResponse), nil
	}
}

func (t *transport) addArrival(request *pendingRequest) {
	t.arrivals = append(t.arrivals, request)
	request.process.pendingRequestCount++
}

// serveUnscheduled immediately serves killed processes, discovery and event broadcasters. The last two hold
// a mutex across their requests, and their order is irrelevant.
func (t *transport) serveUnscheduled(request *pendingRequest) (*http.Response, error) {
	switch p := request.process; {
	case p.isKilled:
		if p.requestsAfterKill++; p.requestsAfterKill > maxRequestsAfterKill {
			operator.ExitGoroutine()
		}
		return newHTTPResponse(request.httpRequest, killedResponse), nil
	case p.isPartitioned() && (request.Verb != "" || !p.owner.isPartitionedByBarrier):
		p.hasFailedRequest = true
		return nil, errUnreachable
	}
	t.isServingUnscheduled = true
	result := t.cluster.Do(request.apiRequest)
	t.isServingUnscheduled = false
	t.recorder.recordBackgroundCall(request.process.actor, request.Call, result.Changes)
	if len(t.scheduler.tasks) > 0 {
		t.scheduler.wake()
	}
	return newHTTPResponse(request.httpRequest, result), nil
}

func (t *transport) enqueueArrivals() {
	slices.SortStableFunc(t.arrivals, compareRequests)
	for _, request := range t.arrivals {
		t.cluster.observeRequest(request.apiRequest)
		if !request.process.isKilled {
			t.enqueueRequest(request)
		}
	}
	t.arrivals = t.arrivals[:0]
}

func (t *transport) enqueueRequest(request *pendingRequest) {
	p, key := request.process, &request.Key
	if resource, ok := t.cluster.ByPlural(schema.GroupResource{Group: key.Group, Resource: key.Kind}); ok {
		if key.Kind = resource.Kind; !resource.Namespaced {
			key.Namespace = ""
		}
	}
	if holder := p.owner.leaseHolder; holder != nil {
		request.LeaseHolder = new(holder.actor)
		if holder != p && holder.actor == p.actor {
			request.LeaseHolder = &history.Actor{} // An earlier start of the same replica is another holder.
		}
	}
	serveTask := &task{process: p, request: request, isHeld: func() bool {
		isHeld := request.requestHoldCount > 0 || p.isFaultable() && p.owner.listHoldCounts[key.Kind] > 0 && (request.Verb == "list" || request.Verb == "watch")
		p.hasFailedRequest = p.hasFailedRequest || isHeld
		return isHeld
	}}
	serveTask.run = func() {
		if !request.wasMatched && p.isFaultable() {
			request.wasMatched = true
			serveTask.notBeforeStep = t.scheduler.stepCount + t.injector.fireTriggers(request)
			if p.isKilled {
				return
			}
			if serveTask.isHeld() || serveTask.notBeforeStep > t.scheduler.stepCount {
				t.scheduler.tasks = slices.Insert(t.scheduler.tasks, 0, serveTask)
				return
			}
		}
		t.serveRequest(request)
	}
	t.scheduler.enqueue(serveTask)
}

// serveRequest gets the response from the server or from a fault, and enqueues its delivery.
func (t *transport) serveRequest(request *pendingRequest) {
	p := request.process
	if request.ctx.Err() != nil && !p.isKilled {
		p.pendingRequestCount-- // The caller has canceled the request.
		return
	}
	if request.IsWrite() && !history.IsEventOrLease(request.Key) {
		t.writeCount++
		p.owner.hasUnobservedReconciles = p.owner.hasUnobservedReconciles || request.reconcile == nil
	}
	t.detector.recordRequest(request.Call)

	var result response
	var stream *watchStream
	request.Stored = t.recorder.state[request.Key]
	switch {
	case p.isPartitioned() && request.Resource != "" || p.leaseBlockCount > 0 && request.isLeaseRequest():
		result.err, request.Message = errUnreachable, errUnreachable.Error()
		p.lostLeaseRequest = p.lostLeaseRequest || request.isLeaseRequest()
	case request.injectedError != nil:
		result.apiResponse = newInjectedResponse(request.injectedError)
	case request.handlerCall != nil:
		result.apiResponse, result.err = t.serveHandlerCall(request)
	case request.Verb == "watch":
		stream, result.apiResponse = t.watches.openWatch(request)
	default:
		result.apiResponse = t.cluster.Do(t.watches.applyRewind(request))
	}
	if result.err == nil {
		setResult(request.Call, result.apiResponse)
	}
	request.OutcomeUnknown = request.isResponseLost || p.isKilled
	// A conflict can result from a stale cache or from a third-party write, which are faults too.
	p.hasFailedRequest = p.hasFailedRequest || result.err != nil || request.injectedError != nil || request.isResponseLost || request.responseHoldCount > 0 ||
		p.owner.wasFaulted && request.IsWrite() && !request.OK()
	t.recordRequest(request, result.apiResponse)
	for _, f := range request.afterCommit {
		f()
	}
	if p.isKilled {
		request.OutcomeUnknown = true
		return
	}
	if t.conditions.commitLatency > 0 && len(result.apiResponse.Changes) > 0 && !history.IsEventOrLease(request.Key) {
		t.scheduler.advanceClock(time.Until(request.startTime.Add(t.conditions.commitLatency))) // Concurrent writes overlap.
	}
	switch {
	case result.err != nil:
	case request.replacementError != nil && stream == nil:
		result.apiResponse = api.NewErrorResponse(request.replacementError)
	case request.isResponseLost:
		result.err = errResponseLost
	}
	// The response is enqueued after the write's own events, so without a fault no cache is stale.
	t.scheduler.enqueue(&task{process: p, isHeld: func() bool { return request.responseHoldCount > 0 }, run: func() { t.deliverResponse(request, result, stream) }})
	if request.responseHoldCount > 0 {
		p.heldResponses = append(p.heldResponses, request)
	}
}

// deliverResponse unblocks the caller. stream is nil unless the request opened a watch.
func (t *transport) deliverResponse(request *pendingRequest, result response, stream *watchStream) {
	p := request.process
	p.pendingRequestCount--
	p.heldResponses = slices.DeleteFunc(p.heldResponses, func(other *pendingRequest) bool { return other == request })
	if result.err == nil && request.handlerCall == nil {
		result.httpResponse = newHTTPResponse(request.httpRequest, result.apiResponse) //nolint:bodyclose // The caller closes it.
		if stream != nil {
			result.httpResponse.Body = stream.body
		}
	}
	if stream != nil && stream.isRelist {
		p.DeliverSorted(func() {
			request.response <- result
			t.scheduler.waitUntilBlocked()
		})
	} else {
		request.response <- result
	}
	if t.scheduler.hasRunnableGoroutines = true; stream != nil {
		stream.isConnected = true
	}
}

func (t *transport) recordRequest(request *pendingRequest, result api.Response) {
	if request.IsWrite() && request.Verb == "create" && request.Key.Name == "" {
		if len(result.Changes) > 0 {
			request.Key.Name = result.Changes[0].Key.Name
		} else if details := parseStatus(result).Details; details != nil {
			request.Key.Name = details.Name
			request.Stored = t.recorder.state[request.Key]
		}
	}
	if request.isLeaseRequest() && request.reconcile == nil && !t.updateLeaseHolder(request.process, result) {
		t.recorder.recordBackgroundCall(request.process.actor, request.Call, result.Changes) // Renewals never stop, so the history omits them.
		return
	}
	if t.isDetailed && request.IsWrite() {
		request.UndeliveredSteps = t.watches.listStepsMissingFromCache(request)
	}
	t.recorder.recordStep(history.Step{Actor: request.process.actor, Call: request.Call, Changes: result.Changes})
	if request.reconcile != nil && request.handlerCall == nil && result.OK() && !request.isResponseLost {
		recordReads(request, t.recorder.state)
	}
	t.sites.addRequestSite(request, result)
}

// updateLeaseHolder reports whether result shows that p has newly acquired its operator's lease.
func (t *transport) updateLeaseHolder(p *process, result api.Response) bool {
	if len(result.Changes) == 0 || result.Changes[0].After == nil || p.owner.leaseHolder == p ||
		jsonvalue.Get[string](result.Changes[0].After.Object, "spec", "holderIdentity") == "" {
		return false
	}
	p.owner.leaseHolder = p
	p.owner.leaseDuration = time.Duration(jsonvalue.Get[int64](result.Changes[0].After.Object, "spec", "leaseDurationSeconds")) * time.Second
	t.detector.recordActivity(time.Now())
	return true
}

// recordReads adds the objects in the response to request to its reconcile's reads.
func recordReads(request *pendingRequest, state history.State) {
	if request.Verb != "list" {
		if object := state[request.Key]; object != nil {
			request.reconcile.RecordRead(object)
		}
		return
	}
	var keys []api.Key
	for key := range state {
		if key.GroupKind() == request.Key.GroupKind() && (request.Key.Namespace == "" || key.Namespace == request.Key.Namespace) {
			keys = append(keys, key)
		}
	}
	slices.SortFunc(keys, api.Key.Compare)
	for _, key := range keys {
		request.reconcile.RecordRead(state[key])
	}
}
