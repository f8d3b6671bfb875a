package apiserver

import (
	"io"
	"maps"
	"net/http"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/levelcheck/levelcheck/models/api"
)

const pollInterval = 5 * time.Millisecond

// ServeHTTP serves the model to HTTP clients such as kubectl. It is safe for concurrent use, but must not run
// concurrently with direct calls to Do and Watch.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(io.LimitReader(r.Body, maxRequestBytes+1))
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	request := api.Request{
		Method: r.Method, Path: r.URL.Path, Query: r.URL.Query(), Body: body,
		ContentType: r.Header.Get("Content-Type"), Accept: r.Header.Get("Accept"), UserAgent: r.UserAgent(),
	}
	var stream api.Stream
	var response api.Response
	s.runLocked(func() {
		if r.Method == http.MethodGet && isWatch(request) {
			stream, response = s.openWatch(request, s.wrapWebhooksWithUnlock())
		} else {
			response = s.handleRequest(request, s.wrapWebhooksWithUnlock())
		}
	})
	w.Header().Set("Content-Type", runtime.ContentTypeJSON)
	maps.Copy(w.Header(), response.Header)
	w.WriteHeader(response.Code)
	if _, err := w.Write(response.Body); err == nil && stream != nil {
		s.streamEvents(w, r, stream)
	}
}

func (s *Server) runLocked(f func()) {
	s.httpMutex.Lock()
	defer s.httpMutex.Unlock()
	f()
}

// wrapWebhooksWithUnlock releases httpMutex during a webhook call, so that the handler can send requests.
func (s *Server) wrapWebhooksWithUnlock() api.Webhooks {
	if s.options.Webhooks == nil {
		return nil
	}
	return func(path string, review []byte) ([]byte, error) {
		s.httpMutex.Unlock()
		defer s.httpMutex.Lock()
		return s.options.Webhooks(path, review)
	}
}

// streamEvents writes events until stream fails, timeoutSeconds elapses or the client disconnects.
func (s *Server) streamEvents(w http.ResponseWriter, r *http.Request, stream api.Stream) {
	var timeout <-chan time.Time
	if seconds, _ := strconv.Atoi(r.URL.Query().Get("timeoutSeconds")); seconds > 0 {
		timeout = time.After(time.Duration(seconds) * time.Second)
	}
	for tick := time.Tick(pollInterval); ; {
		var events []api.Event
		s.runLocked(func() { events = stream.Poll() })
		for _, e := range events {
			if _, err := w.Write(e.Frame()); err != nil || e.Type == watch.Error {
				return
			}
		}
		if http.NewResponseController(w).Flush() != nil {
			return
		}
		select {
		case <-tick:
		case <-timeout:
			return
		case <-r.Context().Done():
			return
		}
	}
}
