package operator

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/webhook/conversion"

	"github.com/levelcheck/levelcheck/harness/internal/stack"
	"github.com/levelcheck/levelcheck/harness/internal/trace"
	"github.com/levelcheck/levelcheck/internal/hookpath"
)

// webhookServer collects handlers and never listens.
type webhookServer struct {
	mux   *http.ServeMux
	paths []string
}

func newWebhookServer() *webhookServer { return &webhookServer{mux: http.NewServeMux()} }

func (s *webhookServer) Register(path string, hook http.Handler) {
	s.mux.Handle(path, hook)
	s.paths = append(s.paths, path)
}

func (s *webhookServer) NeedLeaderElection() bool        { return false }
func (s *webhookServer) StartedChecker() healthz.Checker { return healthz.Ping }
func (s *webhookServer) WebhookMux() *http.ServeMux      { return s.mux }

func (s *webhookServer) Start(ctx context.Context) error {
	<-ctx.Done()
	return nil
}

// setupTimeout bounds the virtual time that Setup may take in a run without faults.
const setupTimeout = 55 * time.Second

// StartWebhooks runs Setup and the manager's cache, but no controller, as a replica that is not the
// leader would. It calls ready with the paths that Setup registered.
func (p *Process) StartWebhooks(ready func(paths []string)) {
	p.startGoroutine(func() {
		timeout := time.AfterFunc(setupTimeout, func() {
			p.reportConfigError("Setup does not return: it blocks at %s. It must only add controllers to the manager, which levelcheck starts", trace.ShortenSource(p.FindBlockedSource()))
		})
		mgr := p.setUpManager()
		timeout.Stop()
		if mgr == nil {
			return
		}
		if err := p.checkControllerNames(mgr); err != nil {
			p.host.OnExit(&SetupError{err}, stack.Frame{})
			return
		}
		paths := p.webhooks.paths
		if _, pattern := p.webhooks.mux.Handler(httptest.NewRequestWithContext(p.killContext, http.MethodPost, hookpath.DefaultConversion, nil)); pattern == "" {
			p.webhooks.mux.Handle(hookpath.DefaultConversion, conversion.NewWebhookHandler(mgr.GetScheme(), mgr.GetConverterRegistry()))
		}
		ready(paths)
		p.host.OnExit(mgr.GetCache().Start(p.killContext), stack.Frame{})
	})
}

// SendReview sends review to the handler at path, and calls done with the response body.
func (p *Process) SendReview(path string, review []byte, done func([]byte, error)) {
	p.startGoroutine(func() {
		request := httptest.NewRequestWithContext(p.killContext, http.MethodPost, path, bytes.NewReader(review))
		request.Header.Set("Content-Type", "application/json")
		response := httptest.NewRecorder()
		p.webhooks.mux.ServeHTTP(response, request)
		if response.Code != http.StatusOK {
			done(nil, fmt.Errorf("the webhook at %s returned status %d: %s", path, response.Code, response.Body))
			return
		}
		done(response.Body.Bytes(), nil)
	})
}
