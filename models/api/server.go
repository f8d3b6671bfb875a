package api

import (
	"net/http"
	"net/url"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/levelcheck/levelcheck/internal/jsonvalue"
)

// Server is an API server that handles one request at a time. No method blocks on another caller, so the
// caller determines the order of all operations.
type Server interface {
	// Do handles any request except a watch.
	Do(Request) Response
	// Watch opens a watch. On failure the stream is nil and the response holds the error.
	Watch(Request) (Stream, Response)
	// ByKind looks up a served resource by group and kind.
	ByKind(schema.GroupKind) (Resource, bool)
	// ByPlural looks up a served resource by group and plural name.
	ByPlural(schema.GroupResource) (Resource, bool)
}

// Request is an HTTP request whose body has been read.
type Request struct {
	Method, Path                   string
	Query                          url.Values
	ContentType, Accept, UserAgent string
	Body                           []byte
	// Content, if not nil, replaces Body for a POST or PUT of a built-in kind. The server may modify its top level
	// and its metadata, and retain all deeper values.
	Content map[string]any
	// PrefersObjects lets the server omit Response.Body and Event.JSON wherever it sets Object.
	PrefersObjects bool
}

// EncodeBody returns Body, or the JSON of Content.
func (r Request) EncodeBody() []byte {
	if r.Content != nil {
		return jsonvalue.Encode(r.Content)
	}
	return r.Body
}

// Response is an HTTP response and the changes that its request committed.
type Response struct {
	Code int
	// Header may be nil. The Content-Type defaults to JSON.
	Header http.Header
	// Body is shared: do not modify it.
	Body []byte
	// Object is the decoded Body, or nil if Body is not a single object or was not decoded.
	Object Object
	// Changes lists the request's commits in order. It is empty for a no-op write.
	Changes []Change
	// Unsupported names the feature that the request needs and the model lacks, if any.
	Unsupported string
}

// OK reports whether the request succeeded.
func (r Response) OK() bool { return r.Code >= 200 && r.Code < 300 }

// Stream is an open watch.
type Stream interface {
	// Poll returns the events since the previous call. It never blocks.
	Poll() []Event
	// Close ends the watch.
	Close()
}

// Event is one watch event.
type Event struct {
	Type watch.EventType
	// JSON is the encoded object. It is shared: do not modify it.
	JSON []byte
	// Object is the decoded object, or nil if it was not decoded.
	Object Object
}

// Frame returns the event's wire format: one line of JSON.
func (e Event) Frame() []byte {
	if e.JSON == nil && e.Object != nil {
		e.JSON = jsonvalue.Encode(e.Object.Object)
	}
	return slices.Concat([]byte(`{"type":"`+e.Type+`","object":`), e.JSON, []byte("}\n"))
}

// Webhooks sends a JSON AdmissionReview or ConversionReview to the handler at the URL path, and returns the
// response body. The handler may send requests to the server.
type Webhooks func(path string, review []byte) ([]byte, error)
