package secret

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/yaml"

	"github.com/levelcheck/levelcheck/harness/internal/verdict"
	"github.com/levelcheck/levelcheck/internal/jsonvalue"
	"github.com/levelcheck/levelcheck/models/api"
)

// visitValues calls visit for each Secret value in a decoded Secret, merge patch or JSON patch.
func visitValues(document any, visit func(key, value string)) {
	switch document := document.(type) {
	case []any:
		for _, item := range document {
			visitValues(item, visit)
		}
	case map[string]any:
		if path, isJSONPatch := document["path"].(string); isJSONPatch {
			value := document["value"]
			for _, segment := range slices.Backward(strings.Split(path, "/")[1:]) {
				value = map[string]any{segment: value}
			}
			visitValues(value, visit)
		}
		for _, field := range []string{"stringData", "data"} {
			values, _ := document[field].(map[string]any)
			for _, key := range slices.Sorted(maps.Keys(values)) {
				value := fmt.Sprint(values[key])
				if decoded, err := base64.StdEncoding.DecodeString(value); field == "data" && err == nil {
					value = string(decoded)
				}
				if values[key] != nil && value != "" {
					visit(key, value)
				}
			}
		}
	}
}

// Collector finds the values of all Secrets that runs send or store, including rejected writes.
type Collector struct {
	// OnValue receives each distinct value once, before any output can contain it.
	OnValue func(verdict.SecretValue)

	seen sync.Map
}

func (c *Collector) collect(namespace, name string, document any) {
	name = cmp.Or(name, jsonvalue.Get[string](document, "metadata", "name"), jsonvalue.Get[string](document, "metadata", "generateName"))
	visitValues(document, func(key, value string) {
		if _, isSeen := c.seen.LoadOrStore(value, true); !isSeen {
			c.OnValue(verdict.SecretValue{Name: namespace + "/" + name + "/" + key, Data: []byte(value)})
		}
	})
}

// collectBody accepts a body in JSON, YAML or protobuf.
func (c *Collector) collectBody(namespace, name string, body []byte) {
	if bytes.HasPrefix(body, []byte("k8s\x00")) {
		var secret corev1.Secret
		_, _, _ = clientgoscheme.Codecs.UniversalDeserializer().Decode(body, nil, &secret) // Another kind leaves it empty.
		body = jsonvalue.Marshal(&secret)
	}
	var document any
	if json.Unmarshal(body, &document) == nil || yaml.Unmarshal(body, &document) == nil {
		c.collect(namespace, name, document)
	}
}

// Backend opens the cluster of a run.
type Backend interface {
	Open(seed uint32, webhooks api.Webhooks) (api.Server, error)
}

// WrapBackend returns a backend whose requests and admission reviews pass through c.
func (c *Collector) WrapBackend(backend Backend) Backend { return observedBackend{backend, c} }

type observedBackend struct {
	backend   Backend
	collector *Collector
}

func (b observedBackend) Open(seed uint32, webhooks api.Webhooks) (api.Server, error) {
	server, err := b.backend.Open(seed, func(path string, review []byte) ([]byte, error) {
		response, err := webhooks(path, review)
		var decoded struct {
			Request  struct{ Namespace, Name string }
			Response struct{ Patch []byte }
		}
		if bytes.Contains(review, []byte(`"kind":"Secret"`)) && json.Unmarshal(review, &decoded) == nil && json.Unmarshal(response, &decoded) == nil {
			b.collector.collectBody(decoded.Request.Namespace, decoded.Request.Name, decoded.Response.Patch)
		}
		return response, err
	})
	return observedServer{server, b.collector}, err
}

type observedServer struct {
	api.Server
	collector *Collector
}

func (s observedServer) Do(request api.Request) api.Response {
	s.ObserveRequest(request)
	return s.Server.Do(request)
}

// ObserveRequest collects the values in a write of a Secret. The simulator also calls it for each request of
// an operator, before a fault can reject, hold or drop the request.
func (s observedServer) ObserveRequest(request api.Request) {
	if path, isCore := strings.CutPrefix(request.Path, "/api/v1/namespaces/"); isCore && request.Method != http.MethodGet {
		if namespace, name, isSecret := strings.Cut(path, "/secrets"); isSecret && !strings.Contains(namespace, "/") {
			s.collector.collectBody(namespace, strings.TrimPrefix(name, "/"), request.Body)
		}
	}
}

// Err forwards the failure of a real server.
func (s observedServer) Err() error {
	if server, ok := s.Server.(interface{ Err() error }); ok {
		return server.Err()
	}
	return nil
}
