package network

import (
	"context"
	"errors"
	"net"
	"net/http"

	"google.golang.org/grpc/test/bufconn"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	k8sruntime "k8s.io/apimachinery/pkg/runtime"

	"github.com/levelcheck/levelcheck/models/api"
)

// connectionBufferBytes is the number of bytes that one side can write before the other reads.
const connectionBufferBytes = 32 << 10

// newServerContext returns a context with the values of ctx, which ends when the process is killed.
func (c Client) newServerContext(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(c.Context, cancel)
	return ctx, func() {
		stop()
		cancel()
	}
}

// openConnection returns the client's end of an in-memory connection, and calls serve on a new goroutine with a
// listener that accepts the other end.
func openConnection(serve func(net.Listener)) (net.Conn, error) {
	listener := bufconn.Listen(connectionBufferBytes)
	defer listener.Close() //nolint:errcheck // It never fails.
	go serve(listener)
	return listener.Dial()
}

// serveHTTP returns a connection on which handler serves one request. A Status error of handler is sent as the
// response, and any other error closes the connection.
func (c Client) serveHTTP(ctx context.Context, handler func(http.ResponseWriter, *http.Request) error) (net.Conn, error) {
	server := &http.Server{
		BaseContext: func(net.Listener) context.Context { return context.WithoutCancel(ctx) },
		Handler: http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			ctx, cancel := context.WithCancel(request.Context())
			defer cancel()
			defer context.AfterFunc(c.Context, cancel)()
			err := handler(w, request.WithContext(ctx))
			if statusErr, isStatus := errors.AsType[*apierrors.StatusError](err); isStatus {
				response := api.NewErrorResponse(statusErr)
				w.Header().Set("Content-Type", k8sruntime.ContentTypeJSON)
				w.WriteHeader(response.Code)
				_, _ = w.Write(response.Body) // The caller may have closed the connection.
			} else if err != nil {
				panic(http.ErrAbortHandler)
			}
		}),
	}
	// A connection that a client kept would skip the resolution of its address.
	server.SetKeepAlivesEnabled(false)
	return openConnection(func(listener net.Listener) { _ = server.Serve(listener) }) // It returns when the listener is closed.
}

// serveTCP returns a connection to handler, which ends when t's Pod stops serving.
func (c Client) serveTCP(ctx context.Context, t target, handler func(context.Context, net.Conn)) (net.Conn, error) {
	ctx, cancel := c.newServerContext(context.WithValue(ctx, podContextKey{}, t.pod))
	if t.pod != nil {
		c.Scheduler.Watch(api.Key{Kind: podKind, Namespace: t.pod.Namespace, Name: t.pod.Name}, func(pod api.Object) bool {
			if !isServing(pod) {
				cancel()
			}
			return ctx.Err() == nil
		})
	}
	return openConnection(func(listener net.Listener) {
		defer cancel()
		if connection, err := listener.Accept(); err == nil {
			context.AfterFunc(ctx, func() { _ = connection.Close() }) // It never fails.
			c.runHandler(func() { handler(ctx, connection) })
		}
	})
}
