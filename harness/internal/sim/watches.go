package sim

import (
	"maps"
	"net/url"
	"slices"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/harness/schedule"
	"github.com/levelcheck/levelcheck/models/api"
)

// watchHub holds the operators' open watches, and enqueues one task for each event.
type watchHub struct {
	scheduler *scheduler
	cluster   *cluster
	detector  *quiescenceDetector
	faults    *activeFaults
	sites     *siteCollector
	streams   []*watchStream
	// timedOutIdentities holds the identities of the watches that have reached their timeoutSeconds.
	timedOutIdentities []string
}

type watchStream struct {
	source  api.Stream
	process *process
	kind    string
	// identity is equal for the successive watches of one informer.
	identity string
	body     *watchBody
	// isRelist is true if the initial events replace the content of the informer's store.
	isRelist bool
	// isConnected is true once the caller has received the response.
	isConnected, isClosed bool
	// pendingSteps holds the step index of each undelivered event, in order.
	pendingSteps []int
	// timer ends the stream at its timeout, or is nil.
	timer *time.Timer
}

// rewind makes the next initial list of a kind return an earlier resourceVersion.
type rewind struct {
	resourceVersion string
	// duration is the delay of the events after that version.
	duration schedule.FaultDuration
}

func (h *watchHub) openWatch(request *pendingRequest) (*watchStream, api.Response) {
	p, query := request.process, request.apiRequest.Query
	sendsInitialEvents := query.Get("sendInitialEvents") == "true"
	if _, ok := p.owner.rewinds[request.Key.Kind]; ok && sendsInitialEvents && p.isFaultable() {
		return nil, api.NewErrorResponse(apierrors.NewBadRequest("sendInitialEvents is forbidden for watch unless the WatchList feature gate is enabled"))
	}
	source, result := h.cluster.Watch(request.apiRequest)
	h.cluster.checkSupported(request.apiRequest, result)
	if source == nil {
		return nil, result
	}
	stream := &watchStream{source: source, process: p, kind: request.Key.Kind, body: newWatchBody(request.httpRequest.Context())}
	stream.identity = request.apiRequest.Path + "?" + query.Get("labelSelector") + "&" + query.Get("fieldSelector") + "&" + request.apiRequest.Accept
	broken, wasBroken := p.brokenWatches[stream.identity]
	// An informer also relists after a watch that ended within a second.
	if run := h.cluster.recorder.history; wasBroken && (broken.isExpired || sendsInitialEvents) {
		run.WatchGaps = append(run.WatchGaps, history.WatchGap{Kind: stream.kind, LabelSelector: query.Get("labelSelector"), FirstStep: broken.firstMissedStep, EndStep: len(run.Steps)})
	}
	delete(p.brokenWatches, stream.identity)
	stream.isRelist = sendsInitialEvents && wasBroken
	p.owner.watchedKinds[stream.kind], p.hasWatched = true, true
	h.streams = append(h.streams, stream)
	if !slices.Contains(h.timedOutIdentities, stream.identity) { // A loop that renews a watch never ends.
		h.detector.recordActivity(time.Now())
	}
	if wasBroken {
		h.detector.recordPerturbation(time.Now()) // The fault's effect ends only now.
	}
	h.startTimeout(stream, query)
	if sendsInitialEvents {
		stream.body.write(source.Poll()...)
	} else {
		h.enqueueEvents(stream, noStep)
	}
	return stream, result
}

// startTimeout ends stream after the timeoutSeconds in query. It omits an informer's timeout, after which the informer
// resumes with no effect on its handlers.
func (h *watchHub) startTimeout(stream *watchStream, query url.Values) {
	seconds, _ := strconv.Atoi(query.Get("timeoutSeconds")) // The server has validated it.
	timeout := time.Duration(seconds) * time.Second
	if timeout <= 0 || timeout >= minInformerWatchTimeout && query.Get("allowWatchBookmarks") == "true" {
		return
	}
	stream.timer = time.AfterFunc(timeout, func() {
		h.scheduler.callFromProcess(stream.process, func() {
			if !slices.Contains(h.timedOutIdentities, stream.identity) {
				h.timedOutIdentities = append(h.timedOutIdentities, stream.identity)
			}
			// The end follows the events that the server has already sent.
			h.scheduler.enqueue(&task{process: stream.process, isHeld: func() bool { return h.isHeld(stream) }, run: func() {
				stream.body.end()
				h.closeStream(stream)
				h.scheduler.hasRunnableGoroutines = true
			}})
		})
	})
}

// minInformerWatchTimeout is the lowest timeoutSeconds of client-go's reflector.
const minInformerWatchTimeout = 5 * time.Minute

// isHeld reports whether a fault, or the undelivered response, delays the events of stream.
func (h *watchHub) isHeld(stream *watchStream) bool {
	p := stream.process
	return !stream.isClosed && (!stream.isConnected || p.isPartitioned() || p.isFaultable() && p.owner.eventHoldCounts[stream.kind] > 0)
}

// applyRewind returns the request to send: the original, or a list at an earlier resourceVersion.
func (h *watchHub) applyRewind(request *pendingRequest) api.Request {
	op, rewound := request.process.owner, request.apiRequest
	past, ok := op.rewinds[request.Key.Kind]
	if !ok || request.Verb != "list" || !request.process.isFaultable() || rewound.Query.Get("resourceVersion") != "0" {
		return rewound
	}
	delete(op.rewinds, request.Key.Kind)
	h.faults.incrementCounter(op.eventHoldCounts, request.Key.Kind, past.duration, noStep, nil)
	rewound.Query = maps.Clone(rewound.Query)
	rewound.Query.Set("resourceVersion", past.resourceVersion)
	rewound.Query.Set("resourceVersionMatch", string(metav1.ResourceVersionMatchExact))
	rewound.Query.Del("limit")
	return rewound
}

func (h *watchHub) observeChange(change api.Change, stepIndex int) {
	for _, stream := range slices.Clone(h.streams) { // A conversion webhook may open more streams.
		if stream.kind == change.Key.Kind {
			h.enqueueEvents(stream, stepIndex)
		}
	}
}

func (h *watchHub) enqueueEvents(stream *watchStream, stepIndex int) {
	if stream.body.isAbandoned() {
		h.closeStream(stream)
		return
	}
	p := stream.process
	isHeld := func() bool { return h.isHeld(stream) }
	for _, event := range stream.source.Poll() {
		if event.Type != watch.Bookmark {
			h.sites.addEventSite(p, stream.kind)
		}
		stream.pendingSteps = append(stream.pendingSteps, stepIndex)
		h.scheduler.enqueue(&task{process: p, isHeld: isHeld, run: func() {
			if !stream.isClosed {
				stream.pendingSteps = stream.pendingSteps[1:]
				stream.body.write(event)
				h.scheduler.hasRunnableGoroutines = true
			}
		}})
	}
}

func (h *watchHub) closeStream(stream *watchStream) {
	if stream.isClosed {
		return
	}
	if stream.isClosed = true; stream.timer != nil {
		stream.timer.Stop()
	}
	stream.source.Close()
	h.streams = slices.DeleteFunc(h.streams, func(other *watchStream) bool { return other == stream })
}

func (h *watchHub) closeAll(p *process) {
	for _, stream := range slices.Clone(h.streams) {
		if stream.process == p {
			h.closeStream(stream)
		}
	}
}

var expiredEvent = api.Event{Type: watch.Error, JSON: api.NewErrorResponse(apierrors.NewResourceExpired("too old resource version")).Body}

// breakWatches closes op's watches of kind, or of all kinds if kind is empty. If isExpired, they end with
// 410 Gone, which forces a relist.
func (h *watchHub) breakWatches(op *operatorState, kind string, isExpired bool) {
	for _, stream := range slices.Clone(h.streams) {
		p := stream.process
		if p.owner != op || !p.isFaultable() || kind != "" && stream.kind != kind {
			continue
		}
		if !stream.body.isAbandoned() {
			// An event with no step replays a change from before the watch was opened.
			firstStep := max(slices.Min(append(slices.Clone(stream.pendingSteps), h.cluster.recorder.countSteps())), 0)
			p.brokenWatches[stream.identity] = brokenWatch{undeliveredSteps: stream.pendingSteps, firstMissedStep: firstStep, isExpired: isExpired}
		}
		if isExpired {
			stream.body.write(expiredEvent)
		}
		stream.body.end()
		h.closeStream(stream)
		h.scheduler.hasRunnableGoroutines = true
	}
}

// listUndeliveredSteps returns the steps whose events have not reached p.
func (h *watchHub) listUndeliveredSteps(p *process) (steps []int) {
	for _, stream := range h.streams {
		if stream.process == p {
			steps = append(steps, stream.pendingSteps...)
		}
	}
	for _, broken := range p.brokenWatches {
		steps = append(steps, broken.undeliveredSteps...)
	}
	return steps
}

// listStepsMissingFromCache returns the sorted steps that were undelivered when request's reconcile started.
func (h *watchHub) listStepsMissingFromCache(request *pendingRequest) []int {
	steps := h.listUndeliveredSteps(request.process)
	for _, running := range request.process.runningReconciles {
		if running.reconcile == request.reconcile {
			steps = slices.Clone(running.undeliveredSteps)
		}
	}
	slices.Sort(steps)
	return slices.DeleteFunc(slices.Compact(steps), func(step int) bool { return step == noStep })
}
