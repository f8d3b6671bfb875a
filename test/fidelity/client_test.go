package fidelity

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/levelcheck/levelcheck/models/api"
	"github.com/levelcheck/levelcheck/models/apiserver"
)

// serverClient is a client of the real server or the model, with the state from earlier responses.
type serverClient struct {
	do func(api.Request) api.Response
	// watch returns a function that returns the next event, or nil if there is none.
	watch func(api.Request) (func() []byte, api.Response)

	// seen holds every returned version of each object, by name.
	seen map[string][]object
	// continueToken is the token of the last page.
	continueToken string
	// aliases numbers the server-assigned values in order of first appearance.
	aliases map[string]int
}

func newServerClient(do func(api.Request) api.Response, watch func(api.Request) (func() []byte, api.Response)) *serverClient {
	return &serverClient{do: do, watch: watch, seen: map[string][]object{}, aliases: map[string]int{}}
}

// getSeenVersion returns the object as it was versionsBack responses ago, or nil.
func (s *serverClient) getSeenVersion(name string, versionsBack int) object {
	if versions := s.seen[name]; len(versions) > 0 {
		return versions[max(0, len(versions)-1-versionsBack)]
	}
	return nil
}

func newModelClient(server *apiserver.Server) *serverClient {
	return newServerClient(server.Do, func(r api.Request) (func() []byte, api.Response) {
		stream, response := server.Watch(r)
		var pendingEvents []api.Event
		return func() (frame []byte) {
			if pendingEvents = append(pendingEvents, stream.Poll()...); len(pendingEvents) > 0 {
				frame, pendingEvents = pendingEvents[0].Frame(), pendingEvents[1:]
			}
			return frame
		}, response
	})
}

// statusHandlerPanicked is a pseudo status code for a request that kube-apiserver aborted with a panic.
const statusHandlerPanicked = 599

// realServer is the address of a kube-apiserver and an authenticated HTTP client.
type realServer struct {
	host   string
	client *http.Client
}

func (s realServer) sendHTTP(ctx context.Context, r api.Request) *http.Response {
	request := must(http.NewRequestWithContext(ctx, r.Method, s.host+r.Path+"?"+r.Query.Encode(), bytes.NewReader(r.Body)))
	request.Header = http.Header{"Content-Type": {r.ContentType}, "Accept": {r.Accept}, "User-Agent": {r.UserAgent}}
	response, err := s.client.Do(request)
	if err != nil && strings.Contains(err.Error(), "INTERNAL_ERROR; received from peer") {
		return &http.Response{StatusCode: statusHandlerPanicked, Body: http.NoBody}
	}
	return must(response, err)
}

func readResponse(r *http.Response) api.Response {
	defer func() { _ = r.Body.Close() }()
	return api.Response{Code: r.StatusCode, Header: r.Header, Body: must(io.ReadAll(r.Body))}
}

func (s realServer) do(r api.Request) api.Response {
	return readResponse(s.sendHTTP(context.Background(), r)) //nolint:bodyclose // readResponse closes it
}

// newClient returns a client whose watches end with ctx.
func (s realServer) newClient(ctx context.Context) *serverClient {
	return newServerClient(s.do, func(r api.Request) (func() []byte, api.Response) {
		response := s.sendHTTP(ctx, r) //nolint:bodyclose // ctx closes it
		if response.StatusCode != http.StatusOK {
			return nil, readResponse(response)
		}
		frames := make(chan []byte, 10000)
		go func() {
			defer close(frames)
			for lines := bufio.NewReader(response.Body); ; {
				line, err := lines.ReadBytes('\n')
				if err != nil {
					return
				}
				frames <- line
			}
		}()
		return func() []byte {
			select {
			case frame := <-frames:
				return frame
			case <-time.After(10 * time.Second):
				return nil
			}
		}, api.Response{Code: http.StatusOK}
	})
}
