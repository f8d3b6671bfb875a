package sim

import (
	"cmp"
	"context"
	"net/http"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	apirequest "k8s.io/apiserver/pkg/endpoints/request"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/harness/internal/operator"
	"github.com/levelcheck/levelcheck/harness/schedule"
	"github.com/levelcheck/levelcheck/models/api"
)

// pendingRequest is an operator's request that blocks until the scheduler delivers its response.
type pendingRequest struct {
	// Call is a separate allocation, because the history outlives the run and must not retain its managers.
	*history.Call
	process   *process
	reconcile *operator.Reconcile
	ctx       context.Context
	// Either httpRequest and apiRequest are set, or handlerCall is.
	httpRequest *http.Request
	apiRequest  api.Request
	handlerCall *handlerCall
	response    chan response
	startTime   time.Time

	// wasMatched is true once the request has been matched against the pending triggers.
	wasMatched bool
	// Faults set the remaining fields.
	requestHoldCount, responseHoldCount int
	injectedError                       *apierrors.StatusError
	isResponseLost                      bool
	// outlivesProcess is true if a delayed write stays delayed after its process is killed.
	outlivesProcess bool
	// replacementError, if not nil, is what the caller receives instead of a lost response.
	replacementError *apierrors.StatusError
	afterCommit      []func()
}

// response is the result of a pendingRequest: either err, or both forms of the response.
type response struct {
	httpResponse *http.Response
	apiResponse  api.Response
	err          error
}

// newPendingCall returns the request for call, which p makes with ctx.
func newPendingCall(ctx context.Context, p *process, call *history.Call) *pendingRequest {
	r := &pendingRequest{Call: call, process: p, ctx: ctx, response: make(chan response, 1), startTime: time.Now()}
	if r.reconcile = p.FindReconcile(ctx); r.reconcile != nil {
		r.Reconcile, r.ReadCount = &r.reconcile.Record, r.reconcile.CountReads()
	}
	return r
}

// newPendingRequest reads httpRequest. Verb stays empty for a discovery request, and Key.Kind holds the
// plural resource name until transport.enqueueRequest resolves it.
func newPendingRequest(p *process, httpRequest *http.Request, info *apirequest.RequestInfo) (*pendingRequest, error) {
	apiRequest, err := readRequest(httpRequest)
	if err != nil {
		return nil, err
	}
	apiRequest.PrefersObjects = operator.AcceptsDecodedObjects(httpRequest)
	r := newPendingCall(httpRequest.Context(), p, &history.Call{})
	if r.httpRequest, r.apiRequest = httpRequest, apiRequest; !info.IsResourceRequest {
		return r, nil
	}
	r.Verb, r.Resource, r.Subresource, r.Body, r.IsDryRun = info.Verb, info.Resource, info.Subresource, apiRequest.Body, apiRequest.Query.Has("dryRun")
	if strings.HasPrefix(apiRequest.ContentType, string(types.ApplyYAMLPatchType)) {
		r.Verb = "apply"
	}
	r.Key = api.Key{Group: info.APIGroup, Kind: info.Resource, Namespace: info.Namespace, Name: info.Name}
	return r, nil
}

// isFromEventBroadcaster reports whether r writes an Event outside any reconcile.
func (r *pendingRequest) isFromEventBroadcaster() bool {
	return r.Key.Kind == "events" && history.IsEventOrLease(api.Key{Group: r.Key.Group, Kind: "Event"}) && r.IsWrite() && r.reconcile == nil
}

func (r *pendingRequest) isLeaseRequest() bool {
	return r.Key.Kind == "Lease" && r.Key.Group == "coordination.k8s.io"
}

// getTrigger returns the trigger that matches r, without Action and Skip.
func (r *pendingRequest) getTrigger() schedule.Trigger {
	trigger := schedule.Trigger{Operator: r.process.owner.spec.Name, Verb: r.Verb, Kind: r.Key.Kind, Subresource: r.Subresource}
	if r.Reconcile != nil {
		trigger.Owner = r.Reconcile.Subject.Name
	}
	return trigger
}

// compareRequests orders requests that concurrent goroutines sent, independently of their arrival order.
func compareRequests(a, b *pendingRequest) int {
	getQueueKey := func(r *pendingRequest) string {
		if r.reconcile == nil {
			return ""
		}
		return r.reconcile.QueueKey
	}
	return cmp.Or(cmp.Compare(a.process.owner.index, b.process.owner.index), cmp.Compare(a.process.replicaIndex, b.process.replicaIndex),
		cmp.Compare(getQueueKey(a), getQueueKey(b)), a.Key.Compare(b.Key), cmp.Compare(a.Verb, b.Verb), cmp.Compare(a.apiRequest.Accept, b.apiRequest.Accept), cmp.Compare(a.Operation, b.Operation))
}
