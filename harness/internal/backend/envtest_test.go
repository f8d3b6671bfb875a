package backend

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/levelcheck/levelcheck/internal/controlplane"
	"github.com/levelcheck/levelcheck/internal/rbac"
	"github.com/levelcheck/levelcheck/models/api"
	"github.com/levelcheck/levelcheck/models/apiserver"
)

const (
	configMaps = "/api/v1/namespaces/default/configmaps"
	pods       = "/api/v1/namespaces/default/pods"
	services   = "/api/v1/namespaces/default/services"
	events     = "/api/v1/namespaces/default/events"
	crds       = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
	gears      = "/apis/backend.test/v1/namespaces/default/gears"
	gearsV2    = "/apis/backend.test/v2/namespaces/default/gears"
)

func formatCRD(kind string) string {
	schema := "schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}"
	return fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %[2]s.backend.test},
  spec: {group: backend.test, scope: Namespaced, names: {kind: %[1]s, plural: %[2]s},
    versions: [{name: v1, served: true, storage: true, %[3]s}, {name: v2, served: true, storage: false, %[3]s}]}}`, kind, strings.ToLower(kind)+"s", schema)
}

// acquireControlPlane returns a control plane that serves Gear, with two versions and a conversion webhook.
func acquireControlPlane(t *testing.T) (*ControlPlane, *apiserver.Catalog) {
	controlplane.Require(t)
	definitions := []*apiextensionsv1.CustomResourceDefinition{{}}
	require.NoError(t, yaml.Unmarshal([]byte(formatCRD("Gear")), definitions[0]))
	catalog, err := apiserver.NewCatalog(definitions)
	require.NoError(t, err)
	plane, err := Acquire(definitions, []schema.GroupKind{{Group: "backend.test", Kind: "Gear"}})
	require.NoError(t, err)
	t.Cleanup(plane.Release)
	return plane, catalog
}

func connectTo(t *testing.T, plane *ControlPlane, catalog *apiserver.Catalog) *Envtest {
	e, err := Connect(plane.File, catalog, func() {})
	require.NoError(t, err)
	t.Cleanup(e.Close)
	return e
}

func connect(t *testing.T) *Envtest {
	plane, catalog := acquireControlPlane(t)
	return connectTo(t, plane, catalog)
}

// testClient sends requests in one run.
type testClient struct {
	api.Server
	t *testing.T
}

// runInBubble calls f in a bubble, with a new cluster.
func runInBubble(t *testing.T, e *Envtest, webhooks api.Webhooks, f func(testClient)) {
	synctest.Test(t, func(t *testing.T) {
		server, err := e.Open(0, webhooks)
		require.NoError(t, err)
		f(testClient{server, t})
		require.NoError(t, e.current.Err())
	})
}

func (c testClient) newRequest(method, target, body string) api.Request {
	parsed, err := url.Parse(target)
	require.NoError(c.t, err)
	r := api.Request{Method: method, Path: parsed.Path, Query: parsed.Query(), ContentType: "application/json", UserAgent: "user"}
	if method == http.MethodPatch {
		r.ContentType = "application/merge-patch+json"
	}
	if body != "" {
		r.Body, err = yaml.YAMLToJSON([]byte(body))
		require.NoError(c.t, err)
	}
	return r
}

func (c testClient) send(method, target, body string) api.Response {
	return c.Do(c.newRequest(method, target, body))
}

func (c testClient) mustSend(method, target, body string) api.Response {
	c.t.Helper()
	response := c.send(method, target, body)
	require.True(c.t, response.OK(), "%s %s: %s", method, target, response.Body)
	return response
}

func (c testClient) getObject(target string) api.Object {
	c.t.Helper()
	o := &unstructured.Unstructured{}
	require.NoError(c.t, o.UnmarshalJSON(c.mustSend(http.MethodGet, target, "").Body))
	return o
}

// sendAndListChanges sends a request and returns its changes: + for a create, ~ for an update, - for a removal.
func (c testClient) sendAndListChanges(method, target, body string) (descriptions []string) {
	c.t.Helper()
	for _, change := range c.mustSend(method, target, body).Changes {
		sign := map[[2]bool]string{{false, true}: "+", {true, true}: "~", {true, false}: "-"}[[2]bool{change.Before != nil, change.After != nil}]
		assert.Equal(c.t, change.Key, api.KeyOf(change.Latest()))
		descriptions = append(descriptions, sign+change.Key.Name)
	}
	return descriptions
}

// startWatch returns a function that polls the watch and returns the type and object name of each event.
func (c testClient) startWatch(target string) func() []string {
	c.t.Helper()
	s, response := c.Watch(c.newRequest(http.MethodGet, target, ""))
	require.NotNil(c.t, s, "%s", response.Body)
	return func() (descriptions []string) {
		for _, event := range s.Poll() {
			var frame struct{ Object metav1.PartialObjectMetadata }
			require.NoError(c.t, json.Unmarshal(event.Frame(), &frame))
			descriptions = append(descriptions, strings.TrimSpace(string(event.Type)+" "+frame.Object.Name))
		}
		return descriptions
	}
}

func TestChanges(t *testing.T) {
	runInBubble(t, connect(t), nil, func(c testClient) {
		t := c.t
		assert.Equal(t, []string{"+a"}, c.sendAndListChanges("POST", configMaps, "metadata: {name: a, finalizers: [x.test/y]}"))
		assert.Empty(t, c.sendAndListChanges("POST", configMaps+"?dryRun=All", "metadata: {name: b}"))
		assert.Equal(t, http.StatusConflict, c.send("POST", configMaps, "metadata: {name: a}").Code)
		assert.Empty(t, c.sendAndListChanges("PATCH", configMaps+"/a", "{}"))

		before := c.getObject(configMaps + "/a")
		changes := c.mustSend("PATCH", configMaps+"/a", "data: {k: v}").Changes
		assert.Equal(t, []api.Change{{Key: api.KeyOf(before), Before: before, After: c.getObject(configMaps + "/a")}}, changes)

		c.mustSend("POST", configMaps, "metadata: {name: b}")
		assert.Equal(t, []string{"~a", "-b"}, c.sendAndListChanges("DELETE", configMaps, ""))
		assert.Equal(t, []string{"-a"}, c.sendAndListChanges("PATCH", configMaps+"/a", "metadata: {finalizers: null}"))
		assert.Equal(t, []string{"~default"}, c.sendAndListChanges("PATCH", "/api/v1/namespaces/default", "metadata: {labels: {a: b}}"))
		assert.Equal(t, []string{"+s"}, c.sendAndListChanges("POST", services, "{metadata: {name: s}, spec: {ports: [{port: 80}]}}"), "the server-managed IPAddress is not reported")

		c.mustSend("POST", pods, "{metadata: {name: p}, spec: {containers: [{name: c, image: i}]}}")
		changes = c.mustSend("POST", pods+"/p/binding", "{metadata: {name: p}, target: {name: node}}").Changes
		require.Len(t, changes, 1)
		assert.Equal(t, c.getObject(pods+"/p"), changes[0].After, "the response was only a Status")
	})
}

func TestWatch(t *testing.T) {
	runInBubble(t, connect(t), nil, func(c testClient) {
		t := c.t
		first := c.mustSend("POST", configMaps, "metadata: {name: a}").Changes[0].After.GetResourceVersion()
		streaming := c.startWatch(configMaps + "?watch=true&sendInitialEvents=true&resourceVersionMatch=NotOlderThan&allowWatchBookmarks=true")
		plain, labelled := c.startWatch(configMaps+"?watch=true"), c.startWatch(configMaps+"?watch=true&labelSelector=l")
		named, otherNamespace := c.startWatch(configMaps+"?watch=true&fieldSelector=metadata.name%3Db"), c.startWatch("/api/v1/namespaces/kube-public/configmaps?watch=true")
		assert.Equal(t, []string{"ADDED a", "BOOKMARK"}, streaming())
		assert.Equal(t, []string{"ADDED a"}, plain())
		assert.Empty(t, labelled())

		c.mustSend("PATCH", configMaps+"/a", "metadata: {labels: {l: v}}")
		assert.Equal(t, []string{"ADDED a"}, labelled())
		c.mustSend("PATCH", configMaps+"/a", "metadata: {labels: null}")
		c.mustSend("POST", configMaps, "metadata: {name: b}")
		c.mustSend("DELETE", configMaps+"/a", "")
		all := []string{"MODIFIED a", "MODIFIED a", "ADDED b", "DELETED a"}
		assert.Equal(t, all, streaming())
		assert.Equal(t, all, plain())
		assert.Equal(t, all, c.startWatch(configMaps+"?watch=true&resourceVersion="+first)())
		assert.Equal(t, []string{"DELETED a"}, labelled())
		assert.Equal(t, []string{"ADDED b"}, named())
		assert.Empty(t, otherNamespace())

		// The server may record an Event of its own at any time, so the watch selects by label.
		otherGroup := c.startWatch("/apis/events.k8s.io/v1/events?watch=true&labelSelector=l")
		c.mustSend("POST", events, "{metadata: {name: e, labels: {l: v}}, involvedObject: {namespace: default}}")
		assert.Equal(t, []string{"ADDED e"}, otherGroup())

		s, response := c.Watch(c.newRequest("GET", configMaps+"?watch=true&fieldSelector=data%3Dx", ""))
		assert.Nil(t, s)
		assert.Equal(t, http.StatusBadRequest, response.Code)
	})
}

func TestOpenResetsCluster(t *testing.T) {
	modifyCluster := func(c testClient) {
		assert.NotContains(c.t, c.getObject("/api/v1/namespaces/default").GetLabels(), "a")
		_, served := c.ByKind(schema.GroupKind{Group: "backend.test", Kind: "Cog"})
		assert.False(c.t, served)
		assert.Equal(c.t, http.StatusNotFound, c.send("GET", "/apis/backend.test/v1/cogs", "").Code)

		// Each request would fail if state from the previous run remained.
		c.mustSend("PATCH", "/api/v1/namespaces/default", "metadata: {labels: {a: b}}")
		c.mustSend("POST", "/api/v1/namespaces", "metadata: {name: other}")
		c.mustSend("POST", "/api/v1/namespaces/other/configmaps", "metadata: {name: a, finalizers: [x.test/y]}")
		c.mustSend("DELETE", "/api/v1/namespaces/other", "")
		c.mustSend("POST", services, "{metadata: {name: s}, spec: {type: NodePort, clusterIP: 10.0.0.77, ports: [{port: 80, nodePort: 30077}]}}")
		c.mustSend("DELETE", "/apis/rbac.authorization.k8s.io/v1/clusterroles/view", "")
		c.mustSend("POST", crds, formatCRD("Cog"))
	}
	plane, catalog := acquireControlPlane(t)
	e := connectTo(t, plane, catalog)
	runInBubble(t, e, nil, modifyCluster)
	runInBubble(t, e, nil, modifyCluster)
	e.Close()
	runInBubble(t, connectTo(t, plane, catalog), nil, modifyCluster)
}

// The server's ClusterIP repair controller records a warning if it observes a Service before the Service's IPAddress.
// It does so after the response, so the Event may also be written between runs, or before the baseline is saved.
func TestOpenRemovesServerEvents(t *testing.T) {
	e := connect(t)
	createEvent := func(c testClient) {
		c.mustSend("POST", events+"?fieldManager="+serverManager, "{metadata: {name: e}, involvedObject: {namespace: default}}")
	}
	runInBubble(t, e, nil, createEvent)
	// Each create would fail if the previous Event remained.
	runInBubble(t, e, nil, createEvent)
	require.NoError(t, e.saveBaseline(t.Context()))
	runInBubble(t, e, nil, createEvent)
}

func TestCRDsCreatedDuringRun(t *testing.T) {
	runInBubble(t, connect(t), nil, func(c testClient) {
		const cogs = "/apis/backend.test/v1/namespaces/default/cogs"
		changes := c.mustSend("POST", crds, formatCRD("Cog")).Changes
		assert.Contains(c.t, fmt.Sprint(changes[len(changes)-1].After.Object["status"]), "type:Established")
		resource, _ := c.ByPlural(schema.GroupResource{Group: "backend.test", Resource: "cogs"})
		assert.Equal(c.t, cogs, resource.Path("default", ""))
		assert.Equal(c.t, []string{"+c"}, c.sendAndListChanges("POST", cogs, "{apiVersion: backend.test/v1, kind: Cog, metadata: {name: c}}"))
		assert.Subset(c.t, c.sendAndListChanges("DELETE", crds+"/cogs.backend.test", ""), []string{"-c", "-cogs.backend.test"})
	})
}

func TestTimestampsUseVirtualClock(t *testing.T) {
	runInBubble(t, connect(t), nil, func(c testClient) {
		t, start := c.t, time.Now()
		time.Sleep(time.Hour)
		c.mustSend("POST", pods, "{metadata: {name: p}, spec: {nodeName: node, containers: [{name: c, image: i}]}}")
		time.Sleep(time.Hour)
		c.mustSend("DELETE", pods+"/p?gracePeriodSeconds=30", "")
		time.Sleep(time.Hour)
		pod := c.getObject(pods + "/p")
		assert.Equal(t, time.Hour, pod.GetCreationTimestamp().Sub(start))
		assert.Equal(t, 2*time.Hour+30*time.Second, pod.GetDeletionTimestamp().Sub(start))
		assert.Zero(t, c.getObject("/api/v1/namespaces/default").GetCreationTimestamp().Sub(start))

		body, err := pod.MarshalJSON()
		require.NoError(t, err)
		assert.Empty(t, c.sendAndListChanges("PUT", pods+"/p", string(body)), "an update with the returned object is a no-op")
	})
}

func TestWebhooks(t *testing.T) {
	e := connect(t)
	require.NoError(t, e.Admit(apiserver.Options{Validating: []admissionv1.ValidatingWebhookConfiguration{{
		ObjectMeta: metav1.ObjectMeta{Name: "gears"},
		Webhooks: []admissionv1.ValidatingWebhook{{
			Name: "gears.backend.test", SideEffects: new(admissionv1.SideEffectClassNone), AdmissionReviewVersions: []string{"v1"},
			ClientConfig: admissionv1.WebhookClientConfig{Service: &admissionv1.ServiceReference{Name: "webhook", Namespace: "system", Path: new("/validate")}},
			Rules: []admissionv1.RuleWithOperations{{
				Operations: []admissionv1.OperationType{admissionv1.Create},
				Rule:       admissionv1.Rule{APIGroups: []string{"backend.test"}, APIVersions: []string{"v1"}, Resources: []string{"gears"}},
			}},
		}},
	}}}))
	var webhookClient testClient
	// Validation requires a ConfigMap with the Gear's name. Conversion records the target version in spec.
	webhooks := func(path string, body []byte) ([]byte, error) {
		var review object
		require.NoError(t, json.Unmarshal(body, &review))
		request := review["request"].(object)
		response := object{"uid": request["uid"]}
		switch path {
		case "/validate":
			response["allowed"] = webhookClient.send("GET", configMaps+"/"+request["name"].(string), "").OK()
		case "/convert":
			for _, o := range request["objects"].([]any) {
				o.(object)["apiVersion"], o.(object)["spec"] = request["desiredAPIVersion"], request["desiredAPIVersion"]
			}
			response["convertedObjects"], response["result"] = request["objects"], object{"status": "Success"}
		default:
			return nil, errors.New("no such webhook")
		}
		return json.Marshal(object{"apiVersion": review["apiVersion"], "kind": review["kind"], "response": response})
	}
	for range 2 {
		runInBubble(t, e, webhooks, func(c testClient) {
			webhookClient = c
			const gear = "{apiVersion: backend.test/v2, kind: Gear, metadata: {name: g}}"
			converted := c.startWatch(gearsV2 + "?watch=true")
			assert.Contains(c.t, string(c.send("POST", gearsV2, gear).Body), "denied the request")
			c.mustSend("POST", configMaps, "metadata: {name: g}")
			changes := c.mustSend("POST", gearsV2, gear).Changes
			require.Len(c.t, changes, 1)
			assert.Equal(c.t, "backend.test/v1", changes[0].After.Object["spec"])
			assert.Equal(c.t, "backend.test/v2", c.getObject(gearsV2 + "/g").Object["spec"])
			c.mustSend("DELETE", gears+"/g", "")
			assert.Equal(c.t, []string{"ADDED g", "DELETED g"}, converted())
		})
	}
}

func TestServerDialsNoService(t *testing.T) {
	socket, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, socket.Close())
	server, err := connect(t).Open(0, nil)
	require.NoError(t, err)
	c := testClient{server, t}
	c.mustSend("POST", services, "{metadata: {name: s}, spec: {type: ExternalName, externalName: localhost}}")
	c.mustSend("POST", "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations", fmt.Sprintf(`{metadata: {name: own}, webhooks: [{
  name: own.backend.test, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {service: {namespace: default, name: s, port: %d}},
  rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [secrets]}]}]}`, socket.Addr().(*net.TCPAddr).Port))
	assert.EventuallyWithT(t, func(t *assert.CollectT) {
		response := c.send("POST", "/api/v1/namespaces/default/secrets?dryRun=All", "metadata: {name: a}")
		assert.Contains(t, string(response.Body), "levelcheck-has-no-cluster-network")
	}, 30*time.Second, pollInterval)
}

func TestBridgeRecordsProgressWhileWaiting(t *testing.T) {
	progress := make(chan struct{}, 1)
	b := newBubbleBridge(t.Context(), func() {
		select {
		case progress <- struct{}{}:
		default:
		}
	})
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		require.NoError(t, b.runOutsideBubble(nil, func(context.Context) error { <-progress; <-progress; return nil }))
		assert.Zero(t, time.Since(start))
	})
}

func TestStoppedServerReturnsError(t *testing.T) {
	plane, catalog := acquireControlPlane(t)
	e := connectTo(t, plane, catalog)
	server, err := e.Open(0, nil)
	require.NoError(t, err)
	require.NoError(t, plane.instance.Stop())
	assert.Equal(t, http.StatusServiceUnavailable, testClient{server, t}.send("GET", configMaps, "").Code)
	require.ErrorContains(t, e.current.Err(), "the real control plane failed")
	_, err = e.Open(0, nil)
	require.ErrorContains(t, err, "the real control plane failed")
}

func TestSelfReviewFollowsTheGrants(t *testing.T) {
	e := connect(t)
	require.NoError(t, e.Admit(apiserver.Options{Grants: &rbac.Grants{ClusterRules: []rbacv1.PolicyRule{rbac.NewResourceRule([]string{"get"}, "", "pods", "", "")}}}))
	runInBubble(t, e, nil, func(c testClient) {
		for resource, expected := range map[string]string{"pods": `"allowed":true`, "secrets": `"allowed":false`} {
			response := c.mustSend(http.MethodPost, "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", "spec: {resourceAttributes: {verb: get, resource: "+resource+"}}")
			assert.Contains(t, string(response.Body), expected)
		}
	})
}
