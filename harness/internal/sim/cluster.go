package sim

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	k8sruntime "k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/internal/manifest"
	"github.com/levelcheck/levelcheck/models/api"
)

type jsonObject = map[string]any

// cluster is the API server of a run, with a client for the requests of users and of the harness.
type cluster struct {
	api.Server
	recorder *recorder
	// beforeRequest is called before the server handles a request or opens a watch.
	beforeRequest func(api.Request)
}

// Do sends request, and terminates the run if the server does not support it.
func (c *cluster) Do(request api.Request) api.Response {
	c.beforeRequest(request)
	response := c.Server.Do(request)
	c.checkSupported(request, response)
	return response
}

// Watch opens a watch.
func (c *cluster) Watch(request api.Request) (api.Stream, api.Response) {
	c.beforeRequest(request)
	return c.Server.Watch(request)
}

// observeRequest shows request to a server that collects Secret values, because a fault may keep it from Do.
func (c *cluster) observeRequest(request api.Request) {
	if server, ok := c.Server.(interface{ ObserveRequest(api.Request) }); ok {
		server.ObserveRequest(request)
	}
}

func (c *cluster) checkSupported(request api.Request, response api.Response) {
	if response.Unsupported != "" {
		c.recorder.reportError(fmt.Errorf("the simulated cluster does not support %s (%s %s); put that call behind an interface that the test replaces, or run with LEVELCHECK_BACKEND=envtest",
			response.Unsupported, request.Method, request.Path))
	}
}

// RoundTrip serves a read of a goal or an invariant immediately.
func (c *cluster) RoundTrip(httpRequest *http.Request) (*http.Response, error) {
	request, err := readRequest(httpRequest)
	if err != nil {
		return nil, err
	}
	return newHTTPResponse(httpRequest, c.Do(request)), nil
}

func (c *cluster) isServed(key api.Key) bool {
	_, isServed := c.ByKind(key.GroupKind())
	return isServed
}

func (c *cluster) createFixtures(fixtures []manifest.Document) {
	for _, fixture := range fixtures {
		if response := c.createObject(history.Harness, fixture.Object); !response.OK() && response.Code != http.StatusConflict {
			c.recorder.reportError(fmt.Errorf("%s: the cluster rejects it: %s", fixture.Source, parseStatus(response).Message))
		}
	}
}

var standardNamespaces = []string{"", metav1.NamespaceDefault, metav1.NamespaceSystem, metav1.NamespacePublic, "kube-node-lease"}

// createObject creates object, and first its namespace if no sample or fixture has done so.
func (c *cluster) createObject(role history.Role, object api.Object) api.Response {
	key := api.KeyOf(object)
	if !slices.Contains(standardNamespaces, key.Namespace) && c.recorder.state[api.Key{Kind: "Namespace", Name: key.Namespace}] == nil {
		c.createObject(history.Harness, &unstructured.Unstructured{Object: jsonObject{"apiVersion": "v1", "kind": "Namespace", "metadata": jsonObject{"name": key.Namespace}}})
	}
	return c.sendWrite(role, history.Call{Verb: "create", Key: key}, object.GetAPIVersion(), object.Object)
}

// patchObject sends a JSON merge patch, if the object exists.
func (c *cluster) patchObject(role history.Role, key api.Key, apiVersion, subresource string, patch jsonObject) api.Response {
	if c.recorder.state[key] == nil {
		return api.Response{}
	}
	return c.sendWrite(role, history.Call{Verb: "patch", Key: key, Subresource: subresource}, apiVersion, patch)
}

func (c *cluster) deleteObject(key api.Key, policy metav1.DeletionPropagation) api.Response {
	options := jsonObject{"apiVersion": "v1", "kind": "DeleteOptions", "propagationPolicy": cmp.Or(policy, metav1.DeletePropagationBackground)}
	return c.sendWrite(history.User, history.Call{Verb: "delete", Key: key}, "", options)
}

// sendWrite sends and records call. An empty apiVersion selects the storage version.
func (c *cluster) sendWrite(role history.Role, call history.Call, apiVersion string, body jsonObject) api.Response {
	resource, isServed := c.ByKind(call.Key.GroupKind())
	data, err := json.Marshal(body)
	if !isServed {
		err = fmt.Errorf("the cluster does not serve that kind in group %q; add its CRD to Config.CRDs", call.Key.Group)
	}
	if err != nil {
		c.recorder.reportError(fmt.Errorf("%s %s: %w", call.Verb, call.Key, err))
		return api.Response{}
	}
	resource.Version = cmp.Or(schema.FromAPIVersionAndKind(apiVersion, "").Version, resource.Version)
	request := api.Request{Path: resource.Path(call.Key.Namespace, call.Key.Name), ContentType: k8sruntime.ContentTypeJSON, UserAgent: string(role), Body: data, PrefersObjects: true}
	switch call.Verb {
	case "create":
		request.Method, request.Path = http.MethodPost, resource.Path(call.Key.Namespace, "")
	case "patch":
		request.Method, request.ContentType = http.MethodPatch, string(types.MergePatchType)
	default:
		request.Method = http.MethodDelete
	}
	if call.Subresource != "" {
		request.Path += "/" + call.Subresource
	}
	call.Body, call.Stored = data, c.recorder.state[call.Key]
	response := c.Do(request)
	setResult(&call, response)
	c.recorder.recordStep(history.Step{Actor: history.Actor{Role: role}, Call: &call, Changes: response.Changes})
	return response
}
