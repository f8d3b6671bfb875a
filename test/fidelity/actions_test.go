package fidelity

import (
	"cmp"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	jsonpatch "gomodules.xyz/jsonpatch/v2"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"
	"pgregory.net/rapid"

	"github.com/levelcheck/levelcheck/models/api"
)

func withDefaults(r api.Request) api.Request {
	r.ContentType, r.Accept, r.UserAgent = cmp.Or(r.ContentType, runtime.ContentTypeJSON), cmp.Or(r.Accept, runtime.ContentTypeJSON), cmp.Or(r.UserAgent, "one")
	return r
}

// toProtobuf leaves body in JSON if it does not decode to a built-in Go type.
func toProtobuf(body []byte) ([]byte, string) {
	o, _, err := scheme.Codecs.UniversalDeserializer().Decode(body, nil, nil)
	if err != nil {
		return body, runtime.ContentTypeJSON
	}
	return must(runtime.Encode(protobuf.NewSerializer(scheme.Scheme, scheme.Scheme), o)), runtime.ContentTypeProtobuf
}

// drawChoice draws uniformly. rapid's own generators are biased toward the first values.
func drawChoice[T any](m *stateMachine, choices ...T) T {
	n := 0
	for _, bit := range rapid.SliceOfN(rapid.Bool(), 10, 10).Draw(m.t, "choice") {
		if n *= 2; bit {
			n++
		}
	}
	return choices[n%len(choices)]
}

func (m *stateMachine) drawOneIn(n int) bool {
	return drawChoice(m, append(make([]bool, n-1), true)...)
}

// targetObject identifies the object and API version of a request.
type targetObject struct {
	api.Resource
	name string
}

func (m *stateMachine) drawTarget() targetObject {
	r := m.resource
	r.GroupVersionKind = schema.FromAPIVersionAndKind(drawChoice(m, m.Versions...), m.Kind)
	return targetObject{r, drawChoice(m, m.names...)}
}

func (m *stateMachine) drawEdit(subresource string) object {
	switch {
	case len(m.Status) > 0 && (subresource == "/status") != m.drawOneIn(8):
		return object{"status": drawChoice(m, m.Status...)}
	case m.drawOneIn(3):
		return drawChoice(m, m.metadata...)
	case m.podEdits != nil && (m.drawOneIn(2) || m.Kind == "Pod"):
		return drawChoice(m, m.podEdits...)
	}
	return drawChoice(m, m.Edits...)
}

func (m *stateMachine) drawEdits(subresource string) (edits []object) {
	for range drawChoice(m, 0, 1, 1, 1, 2) {
		edits = append(edits, m.drawEdit(subresource))
	}
	return edits
}

func (m *stateMachine) drawSubresource() string {
	switch {
	case m.Kind == "Namespace" && m.drawOneIn(10):
		return "/finalize"
	case len(m.Status) > 0 && m.drawOneIn(3):
		return "/status"
	}
	return ""
}

// drawWriteRequest draws the parameters common to all writes.
func (m *stateMachine) drawWriteRequest(method, path string) api.Request {
	r := api.Request{Method: method, Path: path, Query: url.Values{}, UserAgent: drawChoice(m, "one/v1", "two", "three")}
	if m.drawOneIn(12) {
		r.Query.Set("dryRun", "All")
	}
	if m.drawOneIn(6) {
		r.Query.Set("fieldValidation", drawChoice(m, "Strict", "Strict", "Ignore", "Warn", "Wrong"))
	}
	if method != http.MethodPatch && m.drawOneIn(3) {
		r.ContentType = runtime.ContentTypeProtobuf
	}
	return r
}

func (m *stateMachine) sendCreate() {
	o := m.drawTarget()
	r := m.drawWriteRequest(http.MethodPost, o.Path(m.namespace, ""))
	r.Body = applyMergePatches(applyMergePatches(m.buildMinimalObject(o.Resource, o.name), m.Base), m.drawEdits("")...)
	if m.drawOneIn(15) {
		// The servers generate different names, which would change the list order if they were stored.
		r.Query.Set("dryRun", "All")
		r.Body = applyMergePatches(r.Body, object{"metadata": object{"name": nil, "generateName": "generated-"}})
	}
	m.sendIdentical(r)
}

// getLastSeenObject returns o as s saw it versionsBack responses ago, or else the fixture's base object.
func (m *stateMachine) getLastSeenObject(s *serverClient, o targetObject, versionsBack int) []byte {
	if seen := s.getSeenVersion(o.name, versionsBack); seen != nil {
		return applyMergePatches(encodeJSON(seen), object{"apiVersion": o.GroupVersion().String()})
	}
	return applyMergePatches(m.buildMinimalObject(o.Resource, o.name), m.Base)
}

func (m *stateMachine) sendUpdate() {
	o, subresource := m.drawTarget(), m.drawSubresource()
	r, edits, versionsBack, fresh := m.drawWriteRequest(http.MethodPut, o.Path(m.namespace, o.name)+subresource), m.drawEdits(subresource), drawChoice(m, 0, 0, 0, 0, 0, 2), m.drawOneIn(6)
	if m.drawOneIn(6) {
		edits = append(edits, object{"metadata": object{"resourceVersion": nil}})
	}
	m.sendToBoth(func(s *serverClient) api.Request {
		r.Body = m.getLastSeenObject(s, o, versionsBack)
		if fresh {
			r.Body = applyMergePatches(m.buildMinimalObject(o.Resource, o.name), m.Base, object{"metadata": object{"resourceVersion": getMetadata(r.Body)["resourceVersion"]}})
		}
		r.Body = applyMergePatches(r.Body, edits...)
		return r
	})
}

func getMetadata(document []byte) object { return decodeJSON(document)["metadata"].(object) }

func (m *stateMachine) sendPatch() {
	o, subresource := m.drawTarget(), m.drawSubresource()
	r, edit, sendsResourceVersion, versionsBack := m.drawWriteRequest(http.MethodPatch, o.Path(m.namespace, o.name)+subresource), m.drawEdit(subresource), m.drawOneIn(6), drawChoice(m, 0, 0, 2)
	r.ContentType = string(drawChoice(m, types.MergePatchType, types.MergePatchType, types.StrategicMergePatchType, types.JSONPatchType))
	m.sendToBoth(func(s *serverClient) api.Request {
		known, patch := m.getLastSeenObject(s, o, versionsBack), decodeJSON(encodeJSON(edit))
		if r.ContentType == string(types.JSONPatchType) {
			operations := must(jsonpatch.CreatePatch(known, applyMergePatches(known, edit)))
			// CreatePatch orders fields randomly. The sort is stable, because the order within a list matters.
			slices.SortStableFunc(operations, func(a, b jsonpatch.Operation) int {
				return cmp.Compare(strings.TrimRight(a.Path, "0123456789"), strings.TrimRight(b.Path, "0123456789"))
			})
			if sendsResourceVersion {
				operations = append(operations, jsonpatch.NewOperation("test", "/metadata/resourceVersion", getMetadata(known)["resourceVersion"]))
			}
			r.Body = encodeJSON(operations)
			return r
		}
		if sendsResourceVersion && patch["metadata"] == nil {
			patch["metadata"] = object{"resourceVersion": getMetadata(known)["resourceVersion"]}
		}
		r.Body = encodeJSON(patch)
		return r
	})
}

func (m *stateMachine) sendApply() {
	o, subresource := m.drawTarget(), m.drawSubresource()
	r := m.drawWriteRequest(http.MethodPatch, o.Path(m.namespace, o.name)+subresource)
	r.ContentType, r.Body = string(types.ApplyYAMLPatchType), m.buildMinimalObject(o.Resource, o.name)
	if !m.drawOneIn(30) {
		r.Query.Set("fieldManager", drawChoice(m, "one", "two", "kubectl"))
	}
	if m.drawOneIn(2) {
		r.Query.Set("force", "true")
	}
	if (subresource == "") != m.drawOneIn(4) {
		r.Body = applyMergePatches(r.Body, m.Base)
	}
	r.Body = applyMergePatches(r.Body, m.drawEdits(subresource)...)
	m.sendIdentical(r)
}

func (m *stateMachine) sendDelete() {
	o := m.drawTarget()
	r, options := api.Request{Method: http.MethodDelete, Path: o.Path(m.namespace, o.name)}, object{}
	for range drawChoice(m, 0, 1, 2) {
		maps.Copy(options, drawChoice(m,
			object{"propagationPolicy": "Foreground"}, object{"propagationPolicy": "Orphan"}, object{"propagationPolicy": "Background"},
			object{"orphanDependents": false}, object{"dryRun": []string{"All"}}, object{"gracePeriodSeconds": 0}, object{"gracePeriodSeconds": 20}))
	}
	if m.Kind == "Namespace" && getMetadata(m.getLastSeenObject(m.model, o, 0))["finalizers"] != nil {
		// kube-apiserver reorders a Namespace's finalizers randomly when a delete changes them.
		options = object{}
	}
	precondition, versionsBack := drawChoice(m, "", "", "", "uid", "resourceVersion"), drawChoice(m, 0, 3)
	if precondition == "" && m.resource.Namespaced && m.drawOneIn(6) {
		r.Path, r.Query = o.Path(m.namespace, ""), url.Values{"labelSelector": {drawChoice(m, "", "tier=a")}}
	}
	m.sendToBoth(func(s *serverClient) api.Request {
		if precondition != "" {
			options["preconditions"] = object{precondition: getMetadata(m.getLastSeenObject(s, o, versionsBack))[precondition]}
		}
		r.Body = encodeJSON(options)
		return r
	})
}

func (m *stateMachine) sendGet() {
	o := m.drawTarget()
	r := api.Request{Method: http.MethodGet, Path: o.Path(m.namespace, o.name) + m.drawSubresource()}
	if m.drawOneIn(5) {
		r.Accept = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1"
	}
	m.sendIdentical(r)
}

// drawCollectionRequest draws the parameters common to lists and watches.
func (m *stateMachine) drawCollectionRequest(o targetObject, as string) api.Request {
	r := api.Request{Method: http.MethodGet, Path: o.Path(m.namespace, ""), Query: url.Values{}}
	r.Query.Set("labelSelector", drawChoice(m, "", "", "", "", "tier=a", "tier=a", "tier", "tier!=b", "tier in (a,b)", "!!"))
	switch {
	case !o.Namespaced:
		// Exclude the objects that earlier sequences created.
		r.Query.Set("fieldSelector", "metadata.name="+m.names[0])
	case m.drawOneIn(3):
		r.Query.Set("fieldSelector", drawChoice(m, slices.Concat(m.Fields, []string{"metadata.name=" + m.names[0], "metadata.name!=" + m.names[1], "spec.absent=1"})...))
	}
	if m.drawOneIn(5) {
		r.Accept = "application/json;as=" + as + ";g=meta.k8s.io;v=v1"
	}
	return r
}

func (m *stateMachine) sendList() {
	o := m.drawTarget()
	r, mode, versionsBack := m.drawCollectionRequest(o, "PartialObjectMetadataList"), drawChoice(m, "", "", "limit", "continue", "Exact", "Wrong"), drawChoice(m, 0, 2, 5)
	m.sendToBoth(func(s *serverClient) api.Request {
		r.Query = maps.Clone(r.Query)
		switch version, _ := getMetadata(m.getLastSeenObject(s, o, versionsBack))["resourceVersion"].(string); mode {
		case "limit", "continue":
			if o.Namespaced {
				r.Query = url.Values{"limit": {"1"}}
			}
			if mode == "continue" {
				r.Query.Set("continue", s.continueToken)
			}
		case "Exact", "Wrong":
			r.Query.Set("resourceVersionMatch", mode)
			r.Query.Set("resourceVersion", version)
		}
		return r
	})
}

func (m *stateMachine) sendWatch() {
	o := m.drawTarget()
	r, mode, versionsBack := m.drawCollectionRequest(o, "PartialObjectMetadata"), drawChoice(m, "streaming", "resume", "resume", "wrong"), drawChoice(m, 0, 2, 5)
	r.Query.Set("watch", "true")
	m.openWatch(func(s *serverClient) api.Request {
		r.Query = maps.Clone(r.Query)
		version, _ := getMetadata(m.getLastSeenObject(s, o, versionsBack))["resourceVersion"].(string)
		switch {
		case mode == "wrong":
			r.Query.Set("sendInitialEvents", "true")
		case mode == "streaming" || version == "":
			maps.Copy(r.Query, url.Values{"sendInitialEvents": {"true"}, "resourceVersionMatch": {"NotOlderThan"}, "allowWatchBookmarks": {"true"}})
		default:
			r.Query.Set("resourceVersion", version)
		}
		return r
	})
}

func (m *stateMachine) sendScale() {
	o := m.drawTarget()
	r := m.drawWriteRequest(drawChoice(m, http.MethodGet, http.MethodPut, http.MethodPatch, http.MethodPatch), o.Path(m.namespace, o.name)+"/scale")
	// Avoid a write that leaves replicas unchanged: kube-apiserver then splits the manager's entry in two, and
	// later keeps one at random.
	replicas := drawChoice(m, 0, 1, 2, 5, -1)
	if spec, ok := decodeJSON(m.model.do(api.Request{Method: http.MethodGet, Path: o.Path(m.namespace, o.name)}).Body)["spec"].(object); ok && spec["replicas"] == float64(replicas) {
		replicas += 3
	}
	scale := object{"apiVersion": "autoscaling/v1", "kind": "Scale", "metadata": object{"name": o.name}, "spec": object{"replicas": replicas}}
	if r.Method == http.MethodPatch {
		if r.ContentType = string(drawChoice(m, types.MergePatchType, types.ApplyYAMLPatchType)); r.ContentType == string(types.ApplyYAMLPatchType) {
			r.Query.Set("fieldManager", "scaler")
			r.Query.Set("force", drawChoice(m, "true", "false"))
		}
	}
	sendsResourceVersion, versionsBack := m.drawOneIn(3), drawChoice(m, 0, 2)
	m.sendToBoth(func(s *serverClient) api.Request {
		if r.Body = encodeJSON(scale); sendsResourceVersion {
			r.Body = applyMergePatches(r.Body, object{"metadata": object{"resourceVersion": getMetadata(m.getLastSeenObject(s, o, versionsBack))["resourceVersion"]}})
		}
		return r
	})
}

func (m *stateMachine) sendBindingOrEviction() {
	o := m.drawTarget()
	body := drawChoice(m,
		object{"apiVersion": "v1", "kind": "Binding", "target": object{"kind": "Node", "name": "node-1"}},
		object{"apiVersion": "policy/v1", "kind": "Eviction"})
	m.sendIdentical(api.Request{Method: http.MethodPost, Path: o.Path(m.namespace, o.name) + "/" + strings.ToLower(body["kind"].(string)), Body: applyMergePatches(m.buildMinimalObject(o.Resource, o.name), body)})
}

func (m *stateMachine) sendRandomRequest(*rapid.T) {
	steps := []func(){m.sendCreate, m.sendCreate, m.sendUpdate, m.sendUpdate, m.sendUpdate, m.sendUpdate, m.sendPatch, m.sendPatch, m.sendPatch, m.sendPatch, m.sendApply, m.sendApply, m.sendApply, m.sendApply, m.sendDelete, m.sendGet, m.sendList}
	if len(m.watches) < 4 {
		steps = append(steps, m.sendWatch)
	}
	if m.Scale {
		steps = append(steps, m.sendScale, m.sendScale)
	}
	if m.Kind == "Pod" {
		steps = append(steps, m.sendBindingOrEviction)
	}
	drawChoice(m, steps...)()
}
