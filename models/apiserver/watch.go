package apiserver

import (
	"net/http"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/utils/ptr"

	"github.com/levelcheck/levelcheck/models/api"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/kind"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/store"
)

const bookmarkInterval = time.Minute

// Watch opens a watch. On failure the stream is nil and the response holds the error. As on kube-apiserver, an
// expired resourceVersion opens a stream whose only event is an error.
func (s *Server) Watch(r api.Request) (api.Stream, api.Response) {
	return s.openWatch(r, s.options.Webhooks)
}

func (s *Server) openWatch(r api.Request, webhooks api.Webhooks) (api.Stream, api.Response) {
	c := &requestContext{Server: s, Request: r, webhooks: webhooks}
	w, err := c.openStream()
	response := c.finishResponse(api.Response{Code: http.StatusOK}, err)
	if err != nil {
		return nil, response
	}
	return w, response
}

// watchStream is a cursor into the history of a table.
type watchStream struct {
	*listQuery
	table *store.Table
	// processedRevision is the last revision that was translated to events, and sentRevision the last one sent.
	processedRevision, sentRevision uint64
	lastBookmarkTime                time.Time
	pendingEvents                   []api.Event
	closed                          bool
}

func (c *requestContext) openStream() (*watchStream, error) {
	if err := c.parsePath(); err != nil {
		return nil, err
	}
	if c.kind == nil || c.kind.IsReview || c.subresource != "" {
		return nil, errNoRoute
	}
	q, err := c.parseListQuery()
	if err != nil {
		return nil, err
	}
	from, err := parseRevision(q.ResourceVersion)
	if err != nil {
		return nil, err
	}
	w := &watchStream{listQuery: q, table: c.getKindTable(), processedRevision: from, sentRevision: from, lastBookmarkTime: time.Now()}
	switch {
	case ptr.Deref(q.SendInitialEvents, from == 0):
		w.sendInitialEvents()
	case from == 0:
		w.processedRevision, w.sentRevision = c.revision, c.revision
	case from < c.compactedRevision:
		w.closeWithError(c.newExpiredError(from))
	}
	return w, nil
}

func (w *watchStream) sendInitialEvents() {
	c := w.request
	if _, err := c.parseCommittedRevision(w.ResourceVersion); err != nil {
		w.closeWithError(err)
		return
	}
	w.processedRevision = c.revision
	for _, v := range w.table.ListAt(w.processedRevision) {
		w.translateEvent(store.Event{Revision: v.Revision, After: v})
	}
	if w.sentRevision = w.processedRevision; w.SendInitialEvents != nil && w.AllowWatchBookmarks {
		w.sendBookmark(map[string]any{metav1.InitialEventsAnnotationKey: "true"})
	}
}

func (w *watchStream) Poll() []api.Event {
	if !w.closed {
		// A conversion webhook may commit during this loop. The next Poll returns those events.
		events := w.table.ListEventsSince(w.processedRevision)
		w.processedRevision = max(w.processedRevision, w.request.revision)
		for _, e := range events {
			w.translateEvent(e)
		}
		if w.AllowWatchBookmarks && w.sentRevision < w.processedRevision && time.Since(w.lastBookmarkTime) >= bookmarkInterval {
			w.sendBookmark(nil)
		}
	}
	events := w.pendingEvents
	w.pendingEvents = nil
	return events
}

func (w *watchStream) Close() { w.closed, w.pendingEvents = true, nil }

// translateEvent emits Added for an object that starts to match the query, and Deleted for one that stops.
func (w *watchStream) translateEvent(e store.Event) {
	before, err := w.matchVersion(e.Before)
	var after *store.Version
	if err == nil {
		after, err = w.matchVersion(e.After)
	}
	switch {
	case err != nil:
		w.closeWithError(err)
	case after != nil && before != nil:
		w.sendEvent(watch.Modified, after)
	case after != nil:
		w.sendEvent(watch.Added, after)
	case before != nil:
		w.sendEvent(watch.Deleted, before.WithRevision(e.Revision))
	}
}

func (w *watchStream) sendEvent(t watch.EventType, v *store.Version) {
	switch w.sentRevision = v.Revision; {
	case w.closed:
	case w.request.metadataOnly:
		w.pendingEvents = append(w.pendingEvents, api.Event{Type: t, JSON: v.MetadataJSON()})
	default:
		w.pendingEvents = append(w.pendingEvents, api.Event{Type: t, JSON: w.request.encodeUnlessOmitted(v), Object: v.APIObject()})
	}
}

func (w *watchStream) sendBookmark(annotations map[string]any) {
	o := w.request.kind.Strategy.EmptyObject().ShallowCopy()
	o.SetMeta("resourceVersion", strconv.FormatUint(w.processedRevision, 10))
	if annotations != nil {
		o.SetMeta("annotations", annotations)
	}
	w.lastBookmarkTime = time.Now()
	w.sendEvent(watch.Bookmark, store.NewVersion(w.request.kind, kind.Object{Content: o.Content}, w.processedRevision))
}

func (w *watchStream) closeWithError(err error) {
	if !w.closed {
		w.pendingEvents, w.closed = append(w.pendingEvents, api.Event{Type: watch.Error, JSON: newErrorResponse(err).Body}), true
	}
}
