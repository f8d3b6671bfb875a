package fidelity

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"pgregory.net/rapid"

	"github.com/levelcheck/levelcheck/internal/controlplane"
	"github.com/levelcheck/levelcheck/internal/rapidtest"
	"github.com/levelcheck/levelcheck/models/api"
	"github.com/levelcheck/levelcheck/models/apiserver"
)

// serverPair is a real server, and the catalog and options of an equivalent model.
type serverPair struct {
	realServer
	catalog    *apiserver.Catalog
	options    apiserver.Options
	statistics statistics
}

func startServerPair(t *testing.T) *serverPair {
	controlplane.Require(t)
	controlPlane, err := controlplane.Start(controlplane.Options{Flags: map[string]string{
		"enable-priority-and-fairness": "false", "feature-gates": "ImageVolume=true,EnvFiles=true",
	}})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, controlPlane.Stop()) })
	p := &serverPair{realServer: realServer{strings.TrimSuffix(controlPlane.Config.Host, "/"), must(rest.HTTPClientFor(controlPlane.Config))}, statistics: statistics{codes: map[int]int{}}}
	post := func(path string, query url.Values, o any) api.Response {
		return p.do(withDefaults(api.Request{Method: http.MethodPost, Path: path, Query: query, Body: encodeJSON(o)}))
	}
	install := func(path string, o any) {
		r := post(path, nil, o)
		require.True(t, r.OK(), string(r.Body))
	}

	options, convert := serveWebhooks(t)
	crds := readYAML[*apiextensionsv1.CustomResourceDefinition](t, "crds/*.yaml")
	for _, crd := range crds {
		if c := crd.Spec.Conversion; c != nil {
			c.Webhook = &apiextensionsv1.WebhookConversion{
				ClientConfig: &apiextensionsv1.WebhookClientConfig{URL: convert.URL, CABundle: convert.CABundle}, ConversionReviewVersions: []string{"v1"},
			}
		}
		install("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", crd)
	}
	install("/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations", options.Mutating[0])
	install("/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations", options.Validating[0])
	require.Eventually(t, func() bool {
		hook := object{"apiVersion": "fidelity.test/v1", "kind": "Hook", "metadata": object{"name": "a"}, "spec": object{"behavior": "warn", "stamp": "a"}}
		return len(post("/apis/fidelity.test/v1/namespaces/default/hooks", url.Values{"dryRun": {"All"}}, hook).Header.Values("Warning")) == 2
	}, time.Minute, 50*time.Millisecond, "the webhooks are not called")
	p.catalog, p.options = must(apiserver.NewCatalog(crds)), options
	return p
}

// runSequence calls sendRequests with a new state machine, in a new namespace.
func (p *serverPair) runSequence(t *rapid.T, s *kindFixture, sendRequests func(*stateMachine)) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	p.statistics.sequences++
	gk := schema.FromAPIVersionAndKind(s.Versions[0], s.Kind).GroupKind()
	m := &stateMachine{
		kindFixture: s, t: t, statistics: &p.statistics, committed: map[api.Object]string{},
		actual: p.newClient(ctx), model: newModelClient(apiserver.New(p.catalog, p.options)),
		isCustom: gk.Group == "fidelity.test", namespace: fmt.Sprint("n", p.statistics.sequences), names: []string{"a", "b"},
	}
	if m.resource, _ = p.catalog.ByKind(gk); !m.resource.Namespaced {
		m.names = []string{m.namespace + "-a", m.namespace + "-b"}
	}
	m.sendIdentical(api.Request{Method: http.MethodPost, Path: "/api/v1/namespaces", Body: encodeJSON(object{"metadata": object{"name": m.namespace}})})
	// A watch cache starts on first use, and returns 429 until it is ready.
	for _, version := range s.Versions {
		r := m.resource
		r.GroupVersionKind = schema.FromAPIVersionAndKind(version, s.Kind)
		for p.do(withDefaults(api.Request{Method: http.MethodGet, Path: r.Path(m.namespace, ""), Query: url.Values{"resourceVersion": {"0"}, "labelSelector": {"none"}}})).Code == http.StatusTooManyRequests {
			time.Sleep(10 * time.Millisecond)
		}
	}
	// Release cluster IPs and node ports for later sequences.
	defer m.deleteObjects(func(r api.Request) { p.do(withDefaults(r)) })
	sendRequests(m)
	m.checkFinalState()
}

func (m *stateMachine) sendRandomRequests() {
	m.t.Repeat(map[string]func(*rapid.T){"request": m.sendRandomRequest})
}

// sendUnqualifiedFinalizer adds a finalizer without a domain through the status, and then writes the object. Each
// kind validates that in its own way, and random sequences rarely try it.
func (m *stateMachine) sendUnqualifiedFinalizer() {
	path := m.resource.Path(m.namespace, m.names[0])
	m.sendIdentical(api.Request{Method: http.MethodPost, Path: m.resource.Path(m.namespace, ""), Body: applyMergePatches(m.buildMinimalObject(m.resource, m.names[0]), m.Base)})
	for _, request := range []api.Request{{Path: path + "/status", Body: []byte(`{"metadata":{"finalizers":["bare"]}}`)}, {Path: path, Body: []byte(`{}`)}} {
		request.Method, request.ContentType = http.MethodPatch, string(types.MergePatchType)
		m.sendIdentical(request)
	}
}

func getIntEnv(t *testing.T, variable, defaultValue string) int {
	n, err := strconv.Atoi(cmp.Or(os.Getenv(variable), defaultValue))
	require.NoError(t, err, variable)
	return n
}

func setFlag(t *testing.T, name string, value any) {
	before := flag.Lookup(name).Value.String()
	require.NoError(t, flag.Set(name, fmt.Sprint(value)))
	t.Cleanup(func() { require.NoError(t, flag.Set(name, before)) })
}

// TestAPIServer sends LEVELCHECK_FIDELITY_REQUESTS requests, divided evenly among the kinds.
func TestAPIServer(t *testing.T) {
	p, fixtures := startServerPair(t), readKindFixtures(t)
	requests, seed := getIntEnv(t, "LEVELCHECK_FIDELITY_REQUESTS", "5000"), getIntEnv(t, "LEVELCHECK_SEED", "1")
	setFlag(t, "rapid.checks", 1)
	setFlag(t, "rapid.steps", 60)
	setFlag(t, "rapid.nofailfile", true)
	t.Run("initial", p.compareInitialObjects)
	t.Run("discovery", p.compareDiscovery)
	t.Run("openapi", p.compareOpenAPI)
	t.Run("names", p.compareNameRules)
	t.Run("expiry", p.compareExpiry)
	t.Run("scripts", p.runScripts)
	for i, s := range fixtures {
		t.Run(s.Kind, func(t *testing.T) {
			rapidtest.Check(silentLogger{t}, func(t *rapid.T) { p.runSequence(t, s, (*stateMachine).sendUnqualifiedFinalizer) })
			targetRequestCount := p.statistics.requests + requests/len(fixtures) + 1
			for n := 1; p.statistics.requests < targetRequestCount; n++ {
				setFlag(t, "rapid.seed", seed<<32|i<<24|n)
				rapidtest.Check(silentLogger{t}, func(t *rapid.T) { p.runSequence(t, s, (*stateMachine).sendRandomRequests) })
			}
		})
	}
	t.Logf("compared %d requests and %d watch events; by status code: %v; of %d sequences, %d ended at a second boundary, %d at a field that the model does not validate and %d at a known difference",
		p.statistics.requests, p.statistics.events, p.statistics.codes, p.statistics.sequences, p.statistics.clockSkews, p.statistics.unvalidated, p.statistics.knownDifferences)
}

// silentLogger discards rapid's log of draws, because a failure lists the requests.
type silentLogger struct{ *testing.T }

func (silentLogger) Logf(string, ...any) {}
