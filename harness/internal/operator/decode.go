package operator

import (
	"context"
	"io"
	"net/http"
	"reflect"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/levelcheck/levelcheck/internal/gotype"
	"github.com/levelcheck/levelcheck/models/api"
)

// client-go scans each watch event eight times and each response four times while decoding, which is a third
// of the CPU time of a run. The manager's informers and client therefore receive the server's decoded object
// through the request context and convert it directly. The real client still builds and sends every request.

// EventStream is the response body of a watch.
type EventStream interface {
	io.ReadCloser
	// Next blocks until an event is available.
	Next() (api.Event, error)
}

type decodedResponseKey struct{}

// AcceptsDecodedObjects reports whether AttachDecodedObject will find a destination for the response to request.
func AcceptsDecodedObjects(request *http.Request) bool {
	return request.Context().Value(decodedResponseKey{}) != nil
}

// AttachDecodedObject passes the decoded content of response to the caller, if the request's context has a
// destination for it, and replaces the body with one that is cheap to decode.
func AttachDecodedObject(response *http.Response, from api.Response) {
	switch destination := response.Request.Context().Value(decodedResponseKey{}).(type) {
	case *EventStream:
		if events, ok := response.Body.(EventStream); ok {
			*destination, response.Body = events, http.NoBody
		}
	case *api.Response:
		if from.Object != nil {
			*destination = from
			// With read-your-writes consistency, the client waits for its cache to reach this version.
			response.Body = io.NopCloser(strings.NewReader(`{"metadata":{"resourceVersion":"` + from.Object.GetResourceVersion() + `"}}`))
		}
	}
}

func hasGoType(o runtime.Object) bool {
	switch o.(type) {
	case runtime.Unstructured, *metav1.PartialObjectMetadata:
		return false
	}
	return true
}

// decodeObject decodes o, or text if o is nil, and sets gvk on the result to match client-go's decoder.
func decodeObject(into runtime.Object, o api.Object, text []byte, gvk schema.GroupVersionKind) error {
	var content map[string]any
	if o != nil {
		content = o.Object
	}
	err := gotype.Decode(content, text, into)
	into.GetObjectKind().SetGroupVersionKind(gvk)
	return err
}

func newDecodingListWatch(lw toolscache.ListerWatcher, example runtime.Object) toolscache.ListerWatcher {
	listWatch, ok := lw.(*toolscache.ListWatch)
	if _, isUnstructured := example.(runtime.Unstructured); !ok || isUnstructured {
		return lw
	}
	var gvk schema.GroupVersionKind
	if metadata, isMetadata := example.(*metav1.PartialObjectMetadata); isMetadata {
		gvk = metadata.GroupVersionKind() // controller-runtime sets it on each event of a metadata-only watch.
	}
	return &toolscache.ListWatch{
		ListWithContextFunc: listWatch.ListWithContext,
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			var events EventStream
			original, err := listWatch.WatchWithContext(context.WithValue(ctx, decodedResponseKey{}, &events), options)
			if err != nil || events == nil {
				return original, err
			}
			original.Stop()
			decoder := eventDecoder{events: events, objectType: reflect.TypeOf(example).Elem(), gvk: gvk}
			return watch.NewStreamWatcher(decoder, apierrors.NewClientErrorReporter(http.StatusInternalServerError, http.MethodGet, "ClientWatchDecoding")), nil
		},
	}
}

type eventDecoder struct {
	events     EventStream
	objectType reflect.Type
	gvk        schema.GroupVersionKind
}

func (d eventDecoder) Decode() (watch.EventType, runtime.Object, error) {
	event, err := d.events.Next()
	if err != nil {
		return "", nil, err
	}
	object, _ := reflect.New(d.objectType).Interface().(runtime.Object)
	if event.Type == watch.Error {
		object = &metav1.Status{}
	}
	return event.Type, object, decodeObject(object, event.Object, event.JSON, d.gvk)
}

func (d eventDecoder) Close() { _ = d.events.Close() } // An in-memory stream cannot fail to close.

// sendAndDecode calls send, and decodes the response into o.
func sendAndDecode(ctx context.Context, o client.Object, send func(context.Context) error) error {
	if o == nil || !hasGoType(o) {
		return send(ctx)
	}
	var reply api.Response
	if err := send(context.WithValue(ctx, decodedResponseKey{}, &reply)); err != nil || reply.Object == nil {
		return err
	}
	return decodeObject(o, reply.Object, reply.Body, o.GetObjectKind().GroupVersionKind())
}

type decodingClient struct {
	client.Client
	// uncached holds an example of each type that the client reads from the server.
	uncached []client.Object
}

func newDecodingClient(config *rest.Config, options client.Options) (client.Client, error) {
	inner, err := client.New(config, options)
	return decodingClient{inner, ptr.Deref(options.Cache, client.CacheOptions{}).DisableFor}, err
}

func (c decodingClient) Get(ctx context.Context, key client.ObjectKey, o client.Object, opts ...client.GetOption) error {
	if !slices.ContainsFunc(c.uncached, func(example client.Object) bool { return reflect.TypeOf(example) == reflect.TypeOf(o) }) {
		return c.Client.Get(ctx, key, o, opts...)
	}
	return sendAndDecode(ctx, o, func(ctx context.Context) error { return c.Client.Get(ctx, key, o, opts...) })
}

func (c decodingClient) Create(ctx context.Context, o client.Object, opts ...client.CreateOption) error {
	return sendAndDecode(ctx, o, func(ctx context.Context) error { return c.Client.Create(ctx, o, opts...) })
}

func (c decodingClient) Update(ctx context.Context, o client.Object, opts ...client.UpdateOption) error {
	return sendAndDecode(ctx, o, func(ctx context.Context) error { return c.Client.Update(ctx, o, opts...) })
}

func (c decodingClient) Patch(ctx context.Context, o client.Object, patch client.Patch, opts ...client.PatchOption) error {
	return sendAndDecode(ctx, o, func(ctx context.Context) error { return c.Client.Patch(ctx, o, patch, opts...) })
}

func (c decodingClient) Status() client.SubResourceWriter {
	return decodingStatusWriter{c.Client.Status()}
}

// decodingStatusWriter bypasses a write with options, because an option may name another object for the
// response.
type decodingStatusWriter struct{ client.SubResourceWriter }

func (s decodingStatusWriter) Update(ctx context.Context, o client.Object, opts ...client.SubResourceUpdateOption) error {
	if len(opts) > 0 {
		return s.SubResourceWriter.Update(ctx, o, opts...)
	}
	return sendAndDecode(ctx, o, func(ctx context.Context) error { return s.SubResourceWriter.Update(ctx, o) })
}

func (s decodingStatusWriter) Patch(ctx context.Context, o client.Object, patch client.Patch, opts ...client.SubResourcePatchOption) error {
	if len(opts) > 0 {
		return s.SubResourceWriter.Patch(ctx, o, patch, opts...)
	}
	return sendAndDecode(ctx, o, func(ctx context.Context) error { return s.SubResourceWriter.Patch(ctx, o, patch) })
}
