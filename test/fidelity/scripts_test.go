package fidelity

import (
	"bytes"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/levelcheck/levelcheck/internal/jsonvalue"
	"github.com/levelcheck/levelcheck/models/api"
	"github.com/levelcheck/levelcheck/models/apiserver"
)

// scriptStep is one request of a fixed script. Scripts cover several kinds, or kube-apiserver's controllers.
type scriptStep struct {
	// Send is a method and a URL. A PATCH is a merge patch.
	Send string
	// Body may contain $token, which stands for the last token that the server issued.
	Body object
	Code int
	// Await repeats the request until the real server returns Code, for asynchronous effects.
	Await bool
	// AwaitText repeats the request until the real server's response contains it.
	AwaitText string
	// Compare lists the fields to compare, if not all of them.
	Compare []string
}

var timestampPattern = regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:]+Z`)

var tokenPattern = regexp.MustCompile(`eyJ[\w-]+\.[\w-]+\.[\w-]+`)

// sendUntil repeats r for up to a minute, until isExpected accepts the response. It returns the last response.
func sendUntil(send func(api.Request) api.Response, r api.Request, isExpected func(api.Response) bool) api.Response {
	response := send(r)
	for deadline := time.Now().Add(time.Minute); !isExpected(response) && time.Now().Before(deadline); response = send(r) {
		time.Sleep(20 * time.Millisecond)
	}
	return response
}

// substituteTokens returns a function like send that replaces $token in a request with the last token that it
// received, and each token in a response with $token.
func substituteTokens(send func(api.Request) api.Response) func(api.Request) api.Response {
	placeholder := []byte("$token")
	var token []byte
	return func(r api.Request) api.Response {
		r.Body = bytes.ReplaceAll(r.Body, placeholder, token)
		response := send(r)
		response.Body = tokenPattern.ReplaceAllFunc(response.Body, func(received []byte) []byte {
			token = received
			return placeholder
		})
		return response
	}
}

func (p *serverPair) runScripts(t *testing.T) {
	for name, script := range readYAML[map[string][]scriptStep](t, "scripts.yaml")[0] {
		t.Run(name, func(t *testing.T) {
			actual, model := p.newClient(t.Context()), newModelClient(apiserver.New(p.catalog, p.options))
			actual.do, model.do = substituteTokens(actual.do), substituteTokens(model.do)
			for _, step := range script {
				method, target, _ := strings.Cut(step.Send, " ")
				u := must(url.Parse(target))
				r := api.Request{Method: method, Path: u.Path, Query: u.Query()}
				if step.Body != nil {
					r.Body = encodeJSON(step.Body)
				}
				if method == http.MethodPatch {
					r.ContentType = string(types.MergePatchType)
				}
				r = withDefaults(r)
				response := sendUntil(actual.do, r, func(response api.Response) bool {
					return (!step.Await || response.Code == step.Code) && bytes.Contains(response.Body, []byte(step.AwaitText))
				})
				require.Equal(t, step.Code, response.Code, "%s: %s", step.Send, response.Body)
				assert.Empty(t, diffResponses(actual.summarizeResponse(step.trimResponse(response), false), model.summarizeResponse(step.trimResponse(model.do(r)), false), false), step.Send)
			}
		})
	}
}

// trimResponse removes timestamps, managedFields and the fields that are not in s.Compare.
func (s scriptStep) trimResponse(r api.Response) api.Response {
	if !r.OK() {
		return r
	}
	o := decodeJSON(timestampPattern.ReplaceAll(r.Body, []byte("then")))
	if meta, ok := o["metadata"].(object); ok {
		delete(meta, "managedFields")
	}
	// The real server lists the rules of a SelfSubjectRulesReview in a random order.
	for _, name := range []string{"resourceRules", "nonResourceRules"} {
		slices.SortFunc(jsonvalue.Get[[]any](o, "status", name), func(a, b any) int { return bytes.Compare(encodeJSON(a), encodeJSON(b)) })
	}
	if s.Compare != nil {
		maps.DeleteFunc(o, func(name string, _ any) bool { return !slices.Contains(s.Compare, name) })
	}
	r.Body = encodeJSON(o)
	return r
}

// compareDiscovery checks that the model's discovery entries equal the real server's.
func (p *serverPair) compareDiscovery(t *testing.T) {
	model := apiserver.New(p.catalog, p.options)
	var groups metav1.APIGroupList
	require.NoError(t, yaml.Unmarshal(model.Do(api.Request{Method: http.MethodGet, Path: "/apis"}).Body, &groups))
	paths := []string{"/api/v1"}
	for _, group := range groups.Groups {
		for _, version := range group.Versions {
			paths = append(paths, "/apis/"+version.GroupVersion)
		}
	}
	for _, path := range paths {
		r := withDefaults(api.Request{Method: http.MethodGet, Path: path})
		var actual, modelled metav1.APIResourceList
		require.NoError(t, yaml.Unmarshal(p.do(r).Body, &actual))
		require.NoError(t, yaml.Unmarshal(model.Do(r).Body, &modelled))
		for _, list := range [][]metav1.APIResource{actual.APIResources, modelled.APIResources} {
			for i := range list {
				list[i].StorageVersionHash = ""
				slices.Sort(list[i].Verbs)
			}
		}
		for _, described := range modelled.APIResources {
			if !isNewerThanRealServer(described.Name) {
				i := slices.IndexFunc(actual.APIResources, func(a metav1.APIResource) bool { return a.Name == described.Name })
				if assert.GreaterOrEqual(t, i, 0, "a real server has no %s", described.Name) {
					assert.Equal(t, actual.APIResources[i], described)
				}
			}
		}
	}
}

func isNewerThanRealServer(plural string) bool {
	return strings.HasPrefix(plural, "mutatingadmissionpolic")
}

// compareNameRules checks that both servers reject the same names, for every kind. The objects are otherwise empty.
func (p *serverPair) compareNameRules(t *testing.T) {
	model := apiserver.New(p.catalog, p.options)
	for _, resource := range p.catalog.Resources() {
		// An APIService's name is derived from its spec, which the model does not validate.
		if isNewerThanRealServer(resource.Plural) || resource.Kind == "APIService" {
			continue
		}
		for _, name := range []string{"a.b", "A_b"} {
			r := withDefaults(api.Request{
				Method: http.MethodPost, Path: resource.Path(metav1.NamespaceDefault, ""), Query: url.Values{"dryRun": {metav1.DryRunAll}},
				Body: encodeJSON(object{"apiVersion": resource.GroupVersion().String(), "kind": resource.Kind, "metadata": object{"name": name}}),
			})
			cause := []byte(`"field":"metadata.name"`)
			assert.Equal(t, bytes.Contains(p.do(r).Body, cause), bytes.Contains(model.Do(r).Body, cause), "%s %s", resource.Kind, name)
		}
	}
}

// compareExpiry watches from a resourceVersion that is older than either server.
func (p *serverPair) compareExpiry(t *testing.T) {
	r := withDefaults(api.Request{Method: http.MethodGet, Path: "/apis/fidelity.test/v1/hooks", Query: url.Values{"watch": {"true"}, "resourceVersion": {"1"}}})
	for _, s := range []*serverClient{p.newClient(t.Context()), newModelClient(apiserver.New(p.catalog, p.options))} {
		next, response := s.watch(r)
		require.Equal(t, http.StatusOK, response.Code)
		assert.Regexp(t, `^{"type":"ERROR",.*"message":"too old resource version: 1 \(\d+\)","reason":"Expired","code":410}`, string(next()))
		assert.Nil(t, next())
	}
}
