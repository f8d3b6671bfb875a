package backend

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"

	"github.com/levelcheck/levelcheck/internal/rbac"
	"github.com/levelcheck/levelcheck/models/api"
	"github.com/levelcheck/levelcheck/models/apiserver"
)

// Envtest is the backend that gives each run a real kube-apiserver, reset to its baseline.
type Envtest struct {
	connectionInfo
	*bubbleBridge
	client     *http.Client
	extensions *clientset.Clientset
	store      etcdClient
	// lifetime is canceled by Close.
	lifetime      context.Context
	cancel        context.CancelFunc
	webhookServer *http.Server
	catalog       *apiserver.Catalog
	// grants, if set, answers the operator's reviews of its own access.
	grants *rbac.Grants

	commits *eventBuffer[commit]
	// stored is the content of etcd at revision, the last one that readCommits returned.
	stored   snapshot
	revision int64
	current  *cluster
}

// Connect connects to the ControlPlane whose File is file, in any state. It must be called outside any bubble. It
// calls recordProgress periodically while a request waits for the server.
func Connect(file string, catalog *apiserver.Catalog, recordProgress func()) (*Envtest, error) {
	e := &Envtest{catalog: catalog}
	data, err := os.ReadFile(file)
	if err == nil {
		err = json.Unmarshal(data, &e.connectionInfo)
	}
	config := &rest.Config{Host: e.Host, TLSClientConfig: e.TLS, DisableCompression: true, QPS: -1}
	if err == nil {
		e.client, err = rest.HTTPClientFor(config)
	}
	if err == nil {
		e.extensions, err = clientset.NewForConfigAndClient(config, e.client)
	}
	if err != nil {
		return nil, wrapControlPlaneError(err)
	}
	// The model's API versions take precedence, so that both backends report the same changes.
	e.Resources, e.store = append(catalog.Resources(), e.Resources...), newEtcdClient(e.EtcdURL)
	e.lifetime, e.cancel = context.WithCancel(context.Background())
	e.bubbleBridge = newBubbleBridge(e.lifetime, recordProgress)
	err = e.runOutsideBubble(nil, func(ctx context.Context) (err error) {
		if e.stored, e.revision, err = e.store.readSnapshot(ctx); err != nil {
			return err
		}
		if e.commits, err = e.store.watchCommits(e.lifetime, e.revision); err != nil {
			return err
		}
		return e.startWebhookServer()
	})
	if err != nil {
		e.Close()
		return nil, wrapControlPlaneError(err)
	}
	return e, nil
}

func wrapControlPlaneError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("the real control plane failed: %w", err)
}

// Close disconnects from the control plane.
func (e *Envtest) Close() {
	e.cancel()
	if e.webhookServer != nil {
		_ = e.webhookServer.Close() // No review is pending.
	}
	e.client.CloseIdleConnections()
	e.store.client.CloseIdleConnections()
}

// Open reverts the changes of the previous run. It ignores the seed, because a real server cannot be seeded.
func (e *Envtest) Open(_ uint32, webhooks api.Webhooks) (api.Server, error) {
	err := e.runOutsideBubble(rejectReviews, e.resetStore)
	e.current = newCluster(e, webhooks)
	return e.current, wrapControlPlaneError(err)
}

func rejectReviews(string, []byte) ([]byte, error) { return nil, errors.New("no run is in progress") }

// readCommits returns the commits since its last call, up to the current revision.
func (e *Envtest) readCommits(ctx context.Context) ([]commit, error) {
	now, err := e.store.getRevision(ctx)
	if err == nil {
		err = e.commits.waitForRevision(ctx, now)
	}
	commits := e.commits.drain()
	for _, c := range commits {
		key := string(c.After.Key)
		if e.stored[key], e.revision = c.After.Value, c.After.Revision; c.isDelete() {
			delete(e.stored, key)
		}
	}
	return commits, err
}

// resetStore restores the content of etcd to Baseline.
func (e *Envtest) resetStore(ctx context.Context) error {
	if e.current != nil {
		e.current.closeStreams()
	}
	// The server may write in response to a restored key, so repeat until no key differs.
	for {
		if _, err := e.readCommits(ctx); err != nil {
			return err
		}
		keys := e.listModifiedKeys()
		if len(keys) == 0 {
			return nil
		}
		for _, key := range keys {
			if err := e.restoreKey(ctx, key); err != nil {
				return err
			}
		}
	}
}

// listModifiedKeys returns the keys whose values differ from Baseline, except the server's own state.
func (e *Envtest) listModifiedKeys() (keys []string) {
	var addresses []string
	for key, value := range e.stored {
		if bytes.Equal(value, e.Baseline[key]) {
			continue
		}
		switch h := parseHeader(value); {
		case h.Kind == "IPAddress" && e.Baseline[key] == nil:
			addresses = append(addresses, key) // Delete it after its Service, or the server re-creates it.
		case !h.isServerManaged() || isEventKey(key):
			keys = append(keys, key)
		}
	}
	for key, value := range e.Baseline {
		if _, ok := e.stored[key]; !ok && parseHeader(value).Kind != "" {
			keys = append(keys, key)
		}
	}
	return append(keys, addresses...)
}

func (e *Envtest) restoreKey(ctx context.Context, key string) error {
	value, inBaseline := e.Baseline[key]
	method, h := "deleterange", parseHeader(e.stored[key])
	if inBaseline {
		method, h = "put", parseHeader(value)
	}
	if _, err := e.store.callKV(ctx, method, keyValue{Key: []byte(key), Value: value}); err != nil || h.getKey().GroupKind() != crdKind {
		return err
	}
	return e.waitForDiscovery(ctx, h.Name, inBaseline)
}

// saveBaseline makes the current content of etcd the initial state of every later run.
func (e *Envtest) saveBaseline(ctx context.Context) error {
	_, err := e.readCommits(ctx)
	e.Baseline = newBaseline(e.stored)
	return err
}

// newBaseline returns a copy of stored without Events. Whether the server records one about a Service depends on a
// race between its informers, and an operator must not read one from before its run.
func newBaseline(stored snapshot) snapshot {
	baseline := maps.Clone(stored)
	maps.DeleteFunc(baseline, func(key string, _ []byte) bool { return isEventKey(key) })
	return baseline
}

func isEventKey(key string) bool { return strings.HasPrefix(key, "/registry/events/") }

// startRequest sends r and returns once the response headers arrive.
func (e *Envtest) startRequest(ctx context.Context, r api.Request) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, r.Method, e.Host, bytes.NewReader(r.Body))
	if err != nil {
		return nil, err
	}
	request.URL.Path, request.URL.RawQuery = r.Path, r.Query.Encode()
	// Request JSON only: the harness parses responses, and every client accepts JSON.
	accepted := slices.DeleteFunc(strings.Split(r.Accept, ","), func(media string) bool {
		return strings.Contains(media, runtime.ContentTypeProtobuf) || strings.Contains(media, runtime.ContentTypeCBOR)
	})
	request.Header = http.Header{"Content-Type": {r.ContentType}, "Accept": {strings.Join(accepted, ",")}, "User-Agent": {r.UserAgent}}
	return e.client.Do(request)
}

func (e *Envtest) sendRequest(ctx context.Context, r api.Request) (api.Response, error) {
	httpResponse, err := e.startRequest(ctx, r) //nolint:bodyclose // readResponse closes it.
	if err != nil {
		return api.Response{}, err
	}
	return readResponse(httpResponse)
}

func readResponse(httpResponse *http.Response) (api.Response, error) {
	body, err := io.ReadAll(httpResponse.Body)
	httpResponse.Header.Del("Content-Length") // The body may be rewritten.
	return api.Response{Code: httpResponse.StatusCode, Header: httpResponse.Header, Body: body}, errors.Join(err, httpResponse.Body.Close())
}

const pollInterval = 10 * time.Millisecond

func pollUntil(ctx context.Context, done func() (bool, error)) error {
	return wait.PollUntilContextCancel(ctx, pollInterval, true, func(context.Context) (bool, error) { return done() })
}
