package fidelity

import (
	"bytes"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"

	"github.com/levelcheck/levelcheck/models/api"
)

// stateMachine sends the same requests for one kind to both servers, in its own namespace.
type stateMachine struct {
	*kindFixture
	t             *rapid.T
	actual, model *serverClient
	resource      api.Resource
	isCustom      bool
	namespace     string
	names         []string
	watches       []watchPair
	log           []string
	statistics    *statistics
	// committed maps the model's shared versions to their JSON at commit time, to detect later mutation.
	committed map[api.Object]string
	// isDiverged ends a sequence early: the servers hit a known difference, or read the clock in different
	// seconds, which changes timestamps and the order of managedFields.
	isDiverged bool
}

// allowedUnsupportedFeatures may be reported as unsupported by the model. Such a request is skipped.
var allowedUnsupportedFeatures = []string{"creating services through a subresource", "server-side apply to the scale of a custom resource"}

type watchPair struct {
	target        string
	actual, model func() []byte
}

// statistics counts what was compared.
type statistics struct {
	requests, events, sequences, clockSkews, unvalidated, knownDifferences int
	codes                                                                  map[int]int
}

func (m *stateMachine) failWithLog(format string, args ...any) {
	m.t.Fatalf("%s\nafter:\n%s", fmt.Sprintf(format, args...), strings.Join(m.log, "\n"))
}

// sendToBoth sends each server the request that build returns for it, and compares the responses.
func (m *stateMachine) sendToBoth(build func(*serverClient) api.Request) {
	if m.isDiverged {
		return
	}
	const margin = 30 * time.Millisecond
	forActual, forModel := m.finalizeRequest(build(m.actual)), m.finalizeRequest(build(m.model))
	if left := time.Second - time.Duration(time.Now().Nanosecond()); left < margin {
		time.Sleep(left)
	}
	second := time.Now().Unix()
	before := m.model.do(api.Request{Method: http.MethodGet, Path: forModel.Path})
	model := m.model.do(forModel)
	if slices.Contains(allowedUnsupportedFeatures, model.Unsupported) {
		return
	}
	actual := m.actual.do(forActual)
	if m.isDiverged = forActual.Method != http.MethodGet && time.Now().Unix() != second; m.isDiverged {
		m.statistics.clockSkews++
		return
	}
	if m.isDiverged = m.Unvalidated && rejectsNonMetadataField(actual); m.isDiverged {
		m.statistics.unvalidated++
		return
	}
	m.compareResponses(forActual, before, actual, model)
	for _, change := range model.Changes {
		m.committed[change.Latest()] = string(encodeJSON(change.Latest().Object))
	}
	// A dry run returns placeholder node ports, which a later request cannot reuse.
	if !forActual.Query.Has("dryRun") {
		m.actual.recordResponse(actual, m.Kind)
		m.model.recordResponse(model, m.Kind)
	}
}

func (m *stateMachine) finalizeRequest(r api.Request) api.Request {
	r.Body = bytes.ReplaceAll(r.Body, []byte(`"NAMESPACE"`), []byte(`"`+m.namespace+`"`))
	if r.ContentType == runtime.ContentTypeProtobuf {
		r.Body, r.ContentType = toProtobuf(r.Body)
	}
	return withDefaults(r)
}

// compareResponses fails the test if the responses differ, or ends the sequence on a known difference.
func (m *stateMachine) compareResponses(r api.Request, before, actual, model api.Response) {
	m.statistics.requests++
	m.statistics.codes[actual.Code]++
	m.log = append(m.log, fmt.Sprintf("%d %s %s?%s %s to %s by %s %q", actual.Code, r.Method, r.Path, r.Query.Encode(), r.ContentType, r.Accept, r.UserAgent, r.Body))
	switch diff := diffResponses(m.actual.summarizeResponse(actual, m.isCustom), m.model.summarizeResponse(model, m.isCustom), m.isCustom); {
	case diff == "" && !hidesTrafficPolicy(r, before, model):
	case diff == "" || isKnownDifference(r, before, actual, model):
		m.isDiverged = true
		m.statistics.knownDifferences++
	default:
		m.failWithLog("the responses differ (-real +model):\n%s\nreal:  %s\nmodel: %s", diff, bytes.TrimSpace(actual.Body), model.Body)
	}
}

func (s *serverClient) recordResponse(r api.Response, kind string) {
	if !r.OK() {
		return
	}
	o := decodeJSON(r.Body)
	meta, _ := o["metadata"].(object)
	if name, _ := meta["name"].(string); o["kind"] == kind && meta["resourceVersion"] != nil {
		s.seen[name] = append(s.seen[name], o)
	}
	if token, ok := meta["continue"].(string); ok && token != "" {
		s.continueToken = token
	}
}

// sendIdentical sends a request that does not depend on earlier responses.
func (m *stateMachine) sendIdentical(r api.Request) {
	m.sendToBoth(func(*serverClient) api.Request { return r })
}

func (m *stateMachine) openWatch(build func(*serverClient) api.Request) {
	if m.isDiverged {
		return
	}
	r := m.finalizeRequest(build(m.actual))
	actual, actualResponse := m.actual.watch(r)
	model, modelResponse := m.model.watch(m.finalizeRequest(build(m.model)))
	actualResponse.Header = modelResponse.Header
	m.compareResponses(r, api.Response{}, actualResponse, modelResponse)
	if !actualResponse.OK() {
		return
	}
	w := watchPair{target: r.Path + "?" + r.Query.Encode(), actual: actual, model: model}
	m.watches = append(m.watches, w)
	// Read the initial events now, so that the real server cannot include later writes in them.
	m.compareEvents(w)
}

func (m *stateMachine) compareEvents(w watchPair) {
	next := func(s *serverClient, frames func() []byte) object {
		for {
			frame := frames()
			if frame == nil {
				return nil
			}
			switch e := decodeJSON(frame); {
			case e["type"] == "ERROR":
				return object{"error": e["object"].(object)["reason"]}
			case e["type"] != "BOOKMARK":
				return s.canonicalize(e)
			case bytes.Contains(frame, []byte("k8s.io/initial-events-end")):
				return object{"initial events end": e["object"].(object)["kind"]}
			}
		}
	}
	for model := next(m.model, w.model); model != nil; model = next(m.model, w.model) {
		m.statistics.events++
		if diff := diffResponses(responseSummary{Body: next(m.actual, w.actual)}, responseSummary{Body: model}, true); diff != "" {
			m.failWithLog("the events of %s differ (-real +model):\n%s", w.target, diff)
		}
	}
}

// checkFinalState commits a final event that every watch receives, which exposes any event that the model
// omitted.
func (m *stateMachine) checkFinalState() {
	m.deleteObjects(m.sendIdentical)
	last := applyMergePatches(m.buildMinimalObject(m.resource, m.names[0]), m.Base, object{"metadata": object{"labels": object{"tier": "a"}}})
	m.sendIdentical(api.Request{Method: http.MethodPost, Path: m.resource.Path(m.namespace, ""), Body: last})
	for o, before := range m.committed {
		if after := string(encodeJSON(o.Object)); after != before {
			m.failWithLog("a committed version was modified:\n%s\n%s", before, after)
		}
	}
	if !m.isDiverged {
		for _, w := range m.watches {
			m.compareEvents(w)
		}
	}
}

// deleteObjects removes the objects' finalizers and deletes them.
func (m *stateMachine) deleteObjects(send func(api.Request)) {
	for _, name := range m.names {
		path := m.resource.Path(m.namespace, name)
		send(api.Request{Method: http.MethodPatch, Path: path, ContentType: string(types.MergePatchType), Body: []byte(`{"metadata":{"finalizers":null},"spec":{"behavior":null}}`), Query: url.Values{"fieldValidation": {"Ignore"}}})
		send(api.Request{Method: http.MethodDelete, Path: path, Body: []byte(`{"gracePeriodSeconds":0,"propagationPolicy":"Background"}`)})
		if m.Kind == "Namespace" {
			send(api.Request{Method: http.MethodPut, Path: path + "/finalize", Body: m.buildMinimalObject(m.resource, name)})
		}
	}
}

func (m *stateMachine) buildMinimalObject(r api.Resource, name string) []byte {
	return encodeJSON(object{"apiVersion": r.GroupVersion().String(), "kind": r.Kind, "metadata": object{"name": name}})
}
