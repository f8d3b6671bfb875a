package network

import (
	"context"
	"io"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/streaming/pkg/httpstream"
	"k8s.io/streaming/pkg/httpstream/wsstream"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/internal/jsonvalue"
)

// servePortForward connects each pair of streams that the client opens to a port of the Pod.
func (c Client) servePortForward(w http.ResponseWriter, request *http.Request, record *history.Call) error {
	if wsstream.IsWebSocketRequest(request) {
		return apierrors.NewBadRequest("port forwarding requires SPDY") // client-go's fallback dialer then uses that.
	}
	record.Operation = "forward ports to " + record.Key.String()
	err := c.Scheduler.Call(request.Context(), Call{Record: record, Handle: func() (int, string) { return http.StatusOK, "" }, Admit: func(state history.State) error {
		switch pod := state[record.Key]; {
		case pod == nil:
			return apierrors.NewNotFound(corev1.Resource("pods"), record.Key.Name)
		case jsonvalue.Get[string](pod.Object, "status", "phase") != string(corev1.PodRunning):
			return apierrors.NewBadRequest("unable to forward port because pod is not running")
		}
		return nil
	}})
	if err != nil {
		return err
	}
	_, opened, err := upgradeToSPDY(w, request, portforward.PortForwardProtocolV1Name)
	if err != nil {
		return nil //nolint:nilerr // The upgrade has sent the error to the client.
	}
	errorStreams := map[string]httpstream.Stream{}
	for stream := range opened {
		// client-go opens the error stream of a pair first.
		requestID := stream.Headers().Get(corev1.PortForwardRequestIDHeader)
		if stream.Headers().Get(corev1.StreamType) == corev1.StreamTypeError {
			errorStreams[requestID] = stream
		} else if errorStream := errorStreams[requestID]; errorStream != nil {
			go c.forwardStream(request.Context(), target{key: record.Key, port: stream.Headers().Get(corev1.PortHeader)}, stream, errorStream)
		}
	}
	return nil
}

// forwardStream copies between dataStream and a connection to t. It ignores the errors of the streams, which mean
// that one side has closed.
func (c Client) forwardStream(ctx context.Context, t target, dataStream, errorStream httpstream.Stream) {
	if connection, err := c.connect(ctx, route{resolve: t.selectPod}); err != nil {
		_, _ = io.WriteString(errorStream, err.Error())
	} else {
		defer context.AfterFunc(ctx, func() { _ = connection.Close() })()
		go io.Copy(connection, dataStream) //nolint:errcheck // See above.
		_, _ = io.Copy(dataStream, connection)
		_ = connection.Close()
	}
	_, _ = dataStream.Close(), errorStream.Close()
}
