package fidelity_test

import (
	"bytes"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/levelcheck/levelcheck/internal/jsonvalue"
	"github.com/levelcheck/levelcheck/models/api"
	"github.com/levelcheck/levelcheck/models/builtin"
)

// controlledKinds maps the kinds that the scenarios use to their API groups.
var controlledKinds = map[string]string{
	"Namespace": "", "ConfigMap": "", "Pod": "", "PersistentVolumeClaim": "", "Job": "batch",
	"Deployment": "apps", "ReplicaSet": "apps", "StatefulSet": "apps", "ControllerRevision": "apps",
	"Node": "", "ServiceAccount": "", "Service": "", "Endpoints": "", "EndpointSlice": "discovery.k8s.io",
	"Ingress": "networking.k8s.io", "PodDisruptionBudget": "policy", "DaemonSet": "apps", "CronJob": "batch",
}

// commonKinds lists the kinds that every scenario compares.
var commonKinds = []string{"Namespace", "ConfigMap", "Pod", "PersistentVolumeClaim", "Job", "Deployment", "ReplicaSet", "StatefulSet", "ControllerRevision"}

const rootCAConfigMap = "kube-root-ca.crt"

// testCluster is one namespace of a server, with the controller models attached.
type testCluster struct {
	api.Server
	t           *testing.T
	namespace   string
	controllers *builtin.Controllers
	objects     map[api.Key]api.Object
	// failedWrites lists the writes that the server rejected.
	failedWrites []string
	// replacedModels lists the models for which kube-controller-manager runs a controller.
	replacedModels []string
}

func newTestCluster(t *testing.T, namespace string, server api.Server) *testCluster {
	c := &testCluster{Server: server, t: t, namespace: namespace, objects: map[api.Key]api.Object{}}
	c.controllers = builtin.New(c, builtin.Options{JobsPerCronJob: 1, Pod: func(pod *corev1.Pod) builtin.PodFate {
		return map[string]builtin.PodFate{"ready": builtin.Ready, "fail": builtin.Fail, "pending": builtin.Pending}[pod.Spec.Containers[0].Image]
	}})
	c.createObject("Namespace", "metadata: {name: "+namespace+"}")
	return c
}

func (c *testCluster) Do(r api.Request) api.Response {
	response := c.Server.Do(r)
	if !response.OK() && r.Method != http.MethodGet {
		c.failedWrites = append(c.failedWrites, r.Method+" "+r.Path+": "+string(response.Body))
	}
	c.observeChanges(response.Changes)
	return response
}

func (c *testCluster) observeChanges(changes []api.Change) {
	for _, change := range changes {
		if c.objects[change.Key] = change.After; change.After == nil {
			delete(c.objects, change.Key)
		}
		c.controllers.Observe(change)
	}
}

func (c *testCluster) sendRequest(method, kind, name, body string) {
	resource, _ := c.ByKind(schema.GroupKind{Group: controlledKinds[kind], Kind: kind})
	request := api.Request{Method: method, Path: resource.Path(c.namespace, name), ContentType: runtime.ContentTypeJSON}
	if method == http.MethodPatch {
		request.ContentType = string(types.MergePatchType)
	}
	var err error
	request.Body, err = yaml.YAMLToJSON([]byte(body))
	require.NoError(c.t, err)
	response := c.Do(request)
	require.True(c.t, response.OK(), "%s %s: %s", method, request.Path, response.Body)
}

// polledServer is one namespace of a real server. It detects changes by listing.
type polledServer struct {
	// Server is a model, used only to look up kinds.
	api.Server
	t               *testing.T
	client          *http.Client
	host, namespace string
	seen            map[api.Key]api.Object
}

func (s *polledServer) Do(r api.Request) api.Response {
	request, err := http.NewRequestWithContext(s.t.Context(), r.Method, strings.TrimSuffix(s.host, "/")+r.Path, bytes.NewReader(r.EncodeBody()))
	require.NoError(s.t, err)
	request.Header.Set("Content-Type", r.ContentType)
	httpResponse, err := s.client.Do(request)
	require.NoError(s.t, err)
	response := api.Response{Code: httpResponse.StatusCode}
	response.Body, err = io.ReadAll(httpResponse.Body)
	require.NoError(s.t, err)
	require.NoError(s.t, httpResponse.Body.Close())
	if r.Method != http.MethodGet {
		response.Changes = s.pollChanges(func(resource api.Resource) bool { return strings.HasPrefix(r.Path, resource.Path(s.namespace, "")) })
	}
	return response
}

func (s *polledServer) pollAll() []api.Change {
	return s.pollChanges(func(api.Resource) bool { return true })
}

func (s *polledServer) pollChanges(isSelected func(api.Resource) bool) (changes []api.Change) {
	if s.seen == nil {
		s.seen = map[api.Key]api.Object{}
	}
	for _, kind := range slices.Concat(commonKinds, additionalKinds[s.namespace]) {
		resource, _ := s.ByKind(schema.GroupKind{Group: controlledKinds[kind], Kind: kind})
		if !isSelected(resource) {
			continue
		}
		path := resource.Path(s.namespace, "")
		if kind == "Namespace" {
			path += "?fieldSelector=metadata.name%3D" + s.namespace
		}
		var list unstructured.UnstructuredList
		require.NoError(s.t, list.UnmarshalJSON(s.Do(api.Request{Method: http.MethodGet, Path: path}).Body))
		for key, old := range s.seen {
			if key.Kind == kind && !slices.ContainsFunc(list.Items, func(o unstructured.Unstructured) bool { return o.GetUID() == old.GetUID() }) {
				changes = append(changes, api.Change{Key: key, Before: old})
				delete(s.seen, key)
			}
		}
		for _, o := range list.Items {
			if key := api.KeyOf(&o); s.seen[key] == nil || s.seen[key].GetResourceVersion() != o.GetResourceVersion() {
				changes = append(changes, api.Change{Key: key, Before: s.seen[key], After: &o})
				s.seen[key] = &o
			}
		}
	}
	return changes
}

// clusterSnapshot holds each object as indented JSON, without nondeterministic values.
type clusterSnapshot []string

var (
	nondeterministicText   = regexp.MustCompile(`[0-9a-f]{8}-[0-9a-f-]{27}|\d{4}-\d\d-\d\dT[\d:]{8}(Z|\+09:00)|10\.\d+\.\d+\.\d+|a-\d{8}|-----BEGIN[^"]*`)
	nondeterministicFields = []string{
		"managedFields", "resourceVersion", "generation", "observedGeneration", "message",
		"kubernetes.io/description",
		"terminatingReplicas", // Kubernetes sets it from 1.35.
	}
)

func (c *testCluster) takeSnapshot() clusterSnapshot {
	// Replace each template hash with the template's image.
	var hashes []string
	for _, o := range c.objects {
		for label, path := range map[string][]string{"pod-template-hash": {"spec"}, "controller.kubernetes.io/hash": {"data", "spec"}, "controller-revision-hash": {"data", "spec"}} {
			if containers, _, _ := unstructured.NestedSlice(o.Object, append(path, "template", "spec", "containers")...); o.GetLabels()[label] != "" && containers != nil {
				hashes = append(hashes, o.GetLabels()[label], containers[0].(map[string]any)["image"].(string))
			}
		}
	}
	hashReplacer := strings.NewReplacer(hashes...)
	var state clusterSnapshot
	for _, o := range c.objects {
		// kube-controller-manager publishes the root CA in every scenario, and the models in other namespaces too.
		if o.GetName() == rootCAConfigMap && c.namespace != "namespace-defaults" || o.GetNamespace() != "" && o.GetNamespace() != c.namespace {
			continue
		}
		o = o.DeepCopy()
		if prefix := o.GetGenerateName(); prefix != "" && len(o.GetName()) == len(prefix)+5 {
			o.SetName(prefix)
		}
		if observed, ok, _ := unstructured.NestedInt64(o.Object, "status", "observedGeneration"); ok && o.GetKind() != "Pod" {
			o.Object["upToDate"] = observed == o.GetGeneration()
		}
		// Kubernetes 1.36 and the model clear startTime on suspension. Earlier versions keep it.
		if suspended, _, _ := unstructured.NestedBool(o.Object, "spec", "suspend"); suspended {
			unstructured.RemoveNestedField(o.Object, "status", "startTime")
		}
		annotations := o.GetAnnotations()
		if delete(annotations, corev1.EndpointsLastChangeTriggerTime); len(annotations) == 0 {
			annotations = nil
		}
		o.SetAnnotations(annotations)
		normalizeFields(o.Object)
		text, err := json.MarshalIndent(o.Object, "", " ")
		require.NoError(c.t, err)
		state = append(state, api.KeyOf(o).String()+string(text))
	}
	for i, text := range state {
		state[i] = hashReplacer.Replace(nondeterministicText.ReplaceAllString(text, "*"))
	}
	slices.Sort(state)
	return state
}

// normalizeFields removes nondeterministicFields, converts condition lists to maps keyed by type, and sorts
// lists of endpoints by Pod name.
func normalizeFields(value any) {
	switch value := value.(type) {
	case map[string]any:
		maps.DeleteFunc(value, func(name string, _ any) bool { return slices.Contains(nondeterministicFields, name) })
		if conditions, ok := value["conditions"].([]any); ok {
			byType := map[string]any{}
			for _, condition := range conditions {
				byType[condition.(map[string]any)["type"].(string)] = condition
			}
			value["conditions"] = byType
		}
		for _, field := range value {
			normalizeFields(field)
		}
	case []any:
		slices.SortStableFunc(value, func(a, b any) int {
			return strings.Compare(jsonvalue.Get[string](a, "targetRef", "name"), jsonvalue.Get[string](b, "targetRef", "name"))
		})
		for _, item := range value {
			normalizeFields(item)
		}
	}
}
