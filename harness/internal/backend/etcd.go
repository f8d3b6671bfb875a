package backend

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/levelcheck/levelcheck/internal/jsonvalue"
	"github.com/levelcheck/levelcheck/models/api"
)

// etcdClient is a client of etcd's JSON gateway. Only etcd provides all commits in a total order, and can revert
// them regardless of finalizers and webhooks.
type etcdClient struct {
	url    string
	client *http.Client
}

func newEtcdClient(url string) etcdClient {
	return etcdClient{url, &http.Client{Transport: &http.Transport{}}}
}

// keyValue is a key and its value, or a range of keys.
type keyValue struct {
	Key      []byte `json:"key"`
	End      []byte `json:"range_end,omitempty"`
	Value    []byte `json:"value,omitempty"`
	Revision int64  `json:"mod_revision,omitempty,string"`
}

var allKeys = keyValue{Key: []byte{0}, End: []byte{0}}

// commit is one write to etcd.
type commit struct {
	// Type is empty unless the key was deleted.
	Type   string    `json:"type"`
	After  keyValue  `json:"kv"`
	Before *keyValue `json:"prev_kv"`
}

func (c commit) isDelete() bool { return c.Type == "DELETE" }

// getLatestValue returns the value after the commit, or before it if it deleted the key.
func (c commit) getLatestValue() []byte {
	if c.isDelete() && c.Before != nil {
		return c.Before.Value
	}
	return c.After.Value
}

type etcdResponse struct {
	Header struct {
		Revision int64 `json:"revision,string"`
	} `json:"header"`
	Entries []keyValue `json:"kvs"`
}

func (e etcdClient) post(ctx context.Context, method string, arguments any) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.url+"/v3/"+method, bytes.NewReader(jsonvalue.Marshal(arguments)))
	if err != nil {
		return nil, err
	}
	response, err := e.client.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		text, _ := io.ReadAll(response.Body) // The status suffices if this fails.
		return nil, errors.Join(fmt.Errorf("etcd returned %s for %s: %s", response.Status, method, text), response.Body.Close())
	}
	return response.Body, nil
}

func (e etcdClient) callKV(ctx context.Context, method string, arguments keyValue) (response etcdResponse, err error) {
	body, err := e.post(ctx, "kv/"+method, arguments)
	if err != nil {
		return response, err
	}
	data, err := io.ReadAll(body)
	return response, errors.Join(err, body.Close(), json.Unmarshal(data, &response))
}

func (e etcdClient) getRevision(ctx context.Context) (int64, error) {
	response, err := e.callKV(ctx, "range", keyValue{Key: allKeys.Key})
	return response.Header.Revision, err
}

// snapshot maps etcd keys to values.
type snapshot map[string][]byte

func (e etcdClient) readSnapshot(ctx context.Context) (snapshot, int64, error) {
	response, err := e.callKV(ctx, "range", allKeys)
	all := snapshot{}
	for _, entry := range response.Entries {
		all[string(entry.Key)] = entry.Value
	}
	return all, response.Header.Revision, err
}

// watchCommits buffers every commit with a revision greater than after, until ctx is done.
func (e etcdClient) watchCommits(ctx context.Context, after int64) (*eventBuffer[commit], error) {
	body, err := e.post(ctx, "watch", map[string]any{"create_request": map[string]any{
		"key": allKeys.Key, "range_end": allKeys.End, "start_revision": after + 1, "prev_kv": true,
	}})
	if err != nil {
		return nil, err
	}
	commits := newEventBuffer[commit](after)
	go func() {
		defer body.Close() //nolint:errcheck // The body is read-only.
		for messages := json.NewDecoder(body); ; {
			var message struct{ Result struct{ Events []commit } }
			if err := messages.Decode(&message); err != nil {
				commits.closeWithError(fmt.Errorf("watching etcd: %w", err))
				return
			}
			if events := message.Result.Events; len(events) > 0 {
				commits.add(events[len(events)-1].After.Revision, events...)
			}
		}
	}()
	return commits, nil
}

// objectHeader is the kind and the metadata of a stored value. It is empty if the value is not an API object.
type objectHeader struct{ metav1.PartialObjectMetadata }

func parseHeader(value []byte) (h objectHeader) {
	envelope, isProtobuf := bytes.CutPrefix(value, []byte("k8s\x00"))
	if !isProtobuf {
		_ = json.Unmarshal(value, &h.PartialObjectMetadata)
		return h
	}
	// In protobuf, metadata is field 1 of every kind.
	var unknown runtime.Unknown
	if unknown.Unmarshal(envelope) == nil && h.Unmarshal(unknown.Raw) == nil {
		h.APIVersion, h.Kind = unknown.APIVersion, unknown.Kind
	}
	return h
}

func (h objectHeader) getKey() api.Key {
	return api.Key{Group: h.GroupVersionKind().Group, Kind: h.Kind, Namespace: h.Namespace, Name: h.Name}
}

// serverManager is the field manager of the server's own writes.
const serverManager = "kube-apiserver"

// isServerManaged reports whether only the API server has written the value, as for its own Lease.
func (h objectHeader) isServerManaged() bool {
	isOtherManager := func(m metav1.ManagedFieldsEntry) bool {
		return m.Manager != serverManager && !strings.HasPrefix(m.Manager, "api-priority-and-fairness-")
	}
	return h.Kind == "" || h.DeletionTimestamp == nil && len(h.ManagedFields) > 0 && !slices.ContainsFunc(h.ManagedFields, isOtherManager)
}
