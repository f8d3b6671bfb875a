package network

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/remotecommand"
	"k8s.io/streaming/pkg/httpstream"
	"k8s.io/streaming/pkg/httpstream/spdy"
	"k8s.io/streaming/pkg/httpstream/wsstream"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/models/api"
)

// execStreams holds the streams of an upgraded connection, by the names in corev1.StreamType.
type execStreams struct {
	io.Closer
	byType map[string]io.ReadWriteCloser
}

func (c Client) serveExec(w http.ResponseWriter, request *http.Request, record *history.Call) error {
	query := request.URL.Query()
	record.Operation = fmt.Sprintf("exec %q in %s", strings.Join(query["command"], " "), record.Key)
	if c.Handlers.exec == nil {
		return c.reportError("the operator calls %s (pods/exec), and Config.Network has no handler; add n.HandleExec(...)", record.Operation)
	}
	var found container
	var streams *execStreams
	exitCode := 0
	err := c.Scheduler.Call(request.Context(), Call{Record: record, Admit: func(state history.State) (err error) {
		if found, err = findContainer(state, record.Key, query.Get("container")); err == nil && found.status.State.Running == nil {
			return apierrors.NewInternalError(fmt.Errorf("unable to upgrade connection: container not found (%q)", found.name))
		}
		return err
	}, Handle: func() (int, string) {
		requestedTypes := listRequestedStreams(request)
		var err error
		if streams, err = upgradeExecConnection(w, request, requestedTypes); err != nil {
			return http.StatusBadRequest, err.Error()
		}
		command := Command{Container: found.name, Args: query["command"], Stdin: http.NoBody, Stdout: io.Discard, Stderr: io.Discard}
		for _, streamType := range requestedTypes {
			switch stream := streams.byType[streamType]; streamType {
			case corev1.StreamTypeStdin:
				command.Stdin = stream
			case corev1.StreamTypeStdout:
				command.Stdout = stream
			case corev1.StreamTypeStderr:
				command.Stderr = stream
			}
		}
		if c.runHandler(func() {
			exitCode = c.Handlers.exec(context.WithValue(request.Context(), podContextKey{}, found.pod), command)
		}); exitCode != 0 {
			return http.StatusOK, fmt.Sprint("exit code ", exitCode)
		}
		return http.StatusOK, ""
	}})
	if streams != nil {
		streams.finishCommand(exitCode, err)
		return nil
	}
	return err
}

// listRequestedStreams returns the types of the streams that the client opens.
func listRequestedStreams(request *http.Request) []string {
	isSet := func(name string) bool {
		value, _ := strconv.ParseBool(request.URL.Query().Get(name)) // A missing parameter is false.
		return value
	}
	streamTypes := []string{corev1.StreamTypeError}
	for _, streamType := range []string{corev1.StreamTypeStdin, corev1.StreamTypeStdout, corev1.StreamTypeStderr} {
		// A terminal merges stderr into stdout.
		if isSet(streamType) && (streamType != corev1.StreamTypeStderr || !isSet("tty")) {
			streamTypes = append(streamTypes, streamType)
		}
	}
	if isSet("tty") {
		streamTypes = append(streamTypes, corev1.StreamTypeResize)
	}
	return streamTypes
}

// upgradeExecConnection upgrades to WebSocket or SPDY, whichever the client requests.
func upgradeExecConnection(w http.ResponseWriter, request *http.Request, streamTypes []string) (*execStreams, error) {
	if wsstream.IsWebSocketRequest(request) {
		config := wsstream.ChannelProtocolConfig{Binary: true, Channels: []wsstream.ChannelType{
			wsstream.IgnoreChannel, wsstream.WriteChannel, wsstream.WriteChannel, wsstream.WriteChannel, wsstream.IgnoreChannel,
		}}
		if slices.Contains(streamTypes, corev1.StreamTypeStdin) {
			config.Channels[remotecommand.StreamStdIn] = wsstream.ReadChannel
		}
		connection := wsstream.NewConn(map[string]wsstream.ChannelProtocolConfig{remotecommand.StreamProtocolV5Name: config, remotecommand.StreamProtocolV4Name: config})
		_, channels, err := connection.Open(w, request)
		if err != nil {
			return nil, err
		}
		return &execStreams{connection, map[string]io.ReadWriteCloser{
			corev1.StreamTypeStdin: channels[remotecommand.StreamStdIn], corev1.StreamTypeStdout: channels[remotecommand.StreamStdOut],
			corev1.StreamTypeStderr: channels[remotecommand.StreamStdErr], corev1.StreamTypeError: channels[remotecommand.StreamErr],
		}}, nil
	}
	connection, opened, err := upgradeToSPDY(w, request, remotecommand.StreamProtocolV4Name)
	if err != nil {
		return nil, err
	}
	streams := &execStreams{connection, map[string]io.ReadWriteCloser{}}
	for stream := range opened {
		if streams.byType[stream.Headers().Get(corev1.StreamType)] = stream; len(streams.byType) == len(streamTypes) {
			return streams, nil
		}
	}
	return nil, fmt.Errorf("the client did not open the streams %v", streamTypes)
}

// upgradeToSPDY returns the upgraded connection, and the streams that the client opens until it is closed or the
// request's context ends.
func upgradeToSPDY(w http.ResponseWriter, request *http.Request, protocol string) (httpstream.Connection, iter.Seq[httpstream.Stream], error) {
	if _, err := httpstream.Handshake(request, w, []string{protocol}); err != nil {
		return nil, nil, err
	}
	opened := make(chan httpstream.Stream)
	connection := spdy.NewResponseUpgrader().UpgradeResponse(w, request, func(stream httpstream.Stream, replySent <-chan struct{}) error {
		go func() {
			<-replySent
			select {
			case opened <- stream:
			case <-request.Context().Done():
			}
		}()
		return nil
	})
	if connection == nil {
		return nil, nil, errors.New("the request is not an upgrade to SPDY")
	}
	context.AfterFunc(request.Context(), func() { _ = connection.Close() }) // The client may have closed it.
	return connection, func(yield func(httpstream.Stream) bool) {
		for {
			select {
			case stream := <-opened:
				if !yield(stream) {
					return
				}
			case <-connection.CloseChan():
				return
			}
		}
	}, nil
}

// finishCommand sends the command's exit code, or else the error of a fault, and closes the connection.
func (s *execStreams) finishCommand(exitCode int, err error) {
	status := metav1.Status{Status: metav1.StatusSuccess}
	switch {
	case err != nil:
		status = apierrors.NewInternalError(err).Status()
	case exitCode != 0:
		status = metav1.Status{
			Status: metav1.StatusFailure, Reason: remotecommand.NonZeroExitCodeReason, Message: "command terminated with non-zero exit code",
			Details: &metav1.StatusDetails{Causes: []metav1.StatusCause{{Type: remotecommand.ExitCodeCauseType, Message: strconv.Itoa(exitCode)}}},
		}
	}
	// The client may have closed the connection.
	_, _ = s.byType[corev1.StreamTypeError].Write(api.NewStatusResponse(http.StatusOK, status).Body)
	_ = s.Close()
}
