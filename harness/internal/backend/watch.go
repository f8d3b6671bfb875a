package backend

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strconv"

	eventsv1 "k8s.io/api/events/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/levelcheck/levelcheck/models/api"
)

// stream is a watch on the real server. It uses the run's changeLog to determine which events to wait for.
type stream struct {
	cluster         *cluster
	resource        api.Resource
	namespace, name string
	query           url.Values
	events          *eventBuffer[api.Event]
	cancel          context.CancelFunc
	// awaitedRevision is the revision up to which Poll has waited for events.
	awaitedRevision int64
	closed          bool
}

// errWatchClosed closes a stream's eventBuffer.
var errWatchClosed = errors.New("the watch is closed")

func (c *cluster) Watch(r api.Request) (api.Stream, api.Response) {
	info := parseRequestInfo(r)
	s := &stream{cluster: c, namespace: info.Namespace, name: info.Name, query: r.Query}
	s.resource, _ = c.ByPlural(schema.GroupResource{Group: info.APIGroup, Resource: info.Resource}) // The server rejects an unknown resource.
	s.resource.Version = info.APIVersion
	from, _ := strconv.ParseInt(r.Query.Get("resourceVersion"), 10, 64) // It is 0 if absent.
	initial := r.Query.Get("sendInitialEvents")
	sendsInitialEvents := initial == "true" || initial == "" && from == 0
	if s.awaitedRevision = from; sendsInitialEvents || from == 0 {
		s.awaitedRevision = c.revision
	}

	r.Query = url.Values{}
	maps.Copy(r.Query, s.query)
	r.Query.Del("timeoutSeconds") // The server would measure it in real time.
	r.Query.Set("watch", "true")
	if sendsInitialEvents {
		// Only a streaming list marks the end of its initial events, with a bookmark.
		r.Query.Set("allowWatchBookmarks", "true")
	}
	if sendsInitialEvents && initial == "" {
		r.Query.Set("sendInitialEvents", "true")
		r.Query.Set("resourceVersionMatch", string(metav1.ResourceVersionMatchNotOlderThan))
	}

	response := api.Response{Code: http.StatusOK}
	ok := c.tryOutsideBubble(c.handleReview, func(ctx context.Context) error {
		watchCtx, cancel := context.WithCancel(c.lifetime)
		defer context.AfterFunc(ctx, cancel)()
		httpResponse, err := c.startRequest(watchCtx, r) //nolint:bodyclose // readResponse or readEvents closes it.
		if err != nil || httpResponse.StatusCode != http.StatusOK {
			defer cancel()
			if err == nil {
				response, err = readResponse(httpResponse)
			}
			return err
		}
		s.events, s.cancel = newEventBuffer[api.Event](0), cancel
		go s.readEvents(httpResponse.Body, sendsInitialEvents, initial != "" && s.query.Get("allowWatchBookmarks") == "true")
		if sendsInitialEvents {
			return s.waitForRevision(ctx, 1)
		}
		return nil
	})
	switch {
	case !ok:
		return nil, c.newUnavailableResponse()
	case !response.OK():
		return nil, response
	}
	c.streams = append(c.streams, s)
	return s, response
}

// readEvents buffers the events in body. Initial events are unordered, so they do not advance the revision.
func (s *stream) readEvents(body io.ReadCloser, inInitialEvents, forwardEndBookmark bool) {
	defer s.events.closeWithError(errWatchClosed)
	defer body.Close() //nolint:errcheck // The body is read-only.
	for frames := json.NewDecoder(body); ; {
		var frame struct {
			Type   watch.EventType
			Object json.RawMessage
		}
		var object struct {
			Metadata struct{ ResourceVersion string }
		}
		if frames.Decode(&frame) != nil || json.Unmarshal(frame.Object, &object) != nil {
			// An api.Stream cannot signal EOF. This error makes the client relist.
			frame.Type, frame.Object = watch.Error, api.NewErrorResponse(apierrors.NewResourceExpired("the server closed the watch")).Body
		}
		event := api.Event{Type: frame.Type, JSON: frame.Object}
		revision, _ := strconv.ParseInt(object.Metadata.ResourceVersion, 10, 64) // It is 0 for an error event.
		switch isEndBookmark := inInitialEvents && event.Type == watch.Bookmark; {
		case isEndBookmark && !forwardEndBookmark:
			s.events.add(revision)
		case inInitialEvents && !isEndBookmark:
			s.events.add(0, event)
		default:
			s.events.add(revision, event)
		}
		if inInitialEvents = inInitialEvents && event.Type != watch.Bookmark; event.Type == watch.Error {
			return
		}
	}
}

func (s *stream) waitForRevision(ctx context.Context, revision int64) error {
	if err := s.events.waitForRevision(ctx, revision); !errors.Is(err, errWatchClosed) {
		return err
	}
	return nil
}

func (s *stream) Poll() []api.Event {
	c := s.cluster
	if pendingRevision := s.findPendingRevision(); pendingRevision > 0 {
		c.tryOutsideBubble(c.handleReview, func(ctx context.Context) error { return s.waitForRevision(ctx, pendingRevision) })
	}
	if s.closed {
		return nil
	}
	events := s.events.drain()
	for i, event := range events {
		events[i].JSON = c.timestamps.toVirtualTime(event.JSON)
	}
	return events
}

// findPendingRevision returns the revision of the latest commit that produces a new event on s, or 0.
func (s *stream) findPendingRevision() int64 {
	log, awaited := s.cluster.changeLog, s.awaitedRevision
	s.awaitedRevision = max(awaited, s.cluster.revision)
	for i := len(log) - 1; i >= 0 && log[i].revision > awaited && !s.closed; i-- {
		if s.matchesChange(log[i]) {
			return log[i].revision
		}
	}
	return 0
}

func (s *stream) matchesChange(change changeRecord) bool {
	key, group := change.Key, s.resource.Group
	if group == eventsv1.GroupName {
		group = "" // Events of both API groups share one storage.
	}
	switch {
	case key.Group != group, key.Kind != s.resource.Kind, s.resource.Namespaced && s.namespace != "" && key.Namespace != s.namespace, s.name != "" && key.Name != s.name:
		return false
	case s.query.Get("labelSelector") == "" && s.query.Get("fieldSelector") == "":
		return true
	}
	// Field selectors are specific to each kind, so let the server evaluate them.
	matchesSelectors := func(o api.Object, revision int64) bool {
		return o != nil && len(s.cluster.listAtRevision(s.resource, key, revision, s.query)) > 0
	}
	return matchesSelectors(change.After, change.revision) || matchesSelectors(change.Before, change.revision-1)
}

func (s *stream) Close() {
	s.closed = true
	s.cluster.tryOutsideBubble(nil, func(context.Context) error { s.cancel(); return nil })
}
