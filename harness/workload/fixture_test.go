package workload_test

import (
	"cmp"
	"encoding/json"
	"net/http"
	"reflect"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/levelcheck/levelcheck/harness/schedule"
	"github.com/levelcheck/levelcheck/harness/workload"
	"github.com/levelcheck/levelcheck/internal/manifest"
	"github.com/levelcheck/levelcheck/models/api"
	"github.com/levelcheck/levelcheck/models/apiserver"
)

// fixture holds samples, and the catalog of an API server that serves their kinds.
type fixture struct {
	catalog *apiserver.Catalog
	samples []workload.Sample
}

func loadFleets(t testing.TB) fixture {
	return loadFixture(t, "testdata/fleet.yaml", "testdata/fleet.yaml")
}

func loadWidgets(t testing.TB) fixture {
	return loadFixture(t, "../../testdata/crds", "../../testdata/samples/widget.yaml")
}

func loadFixture(t testing.TB, crdPath string, samplePaths ...string) fixture {
	crds, err := new(manifest.Reader).ReadCRDs([]string{crdPath})
	require.NoError(t, err)
	docs, err := new(manifest.Reader).Read(samplePaths)
	require.NoError(t, err)
	var f fixture
	f.catalog, err = apiserver.NewCatalog(crds)
	require.NoError(t, err)
	for _, doc := range docs {
		o := doc.Object
		if o.GetKind() == "CustomResourceDefinition" {
			continue
		}
		if resource, _ := f.catalog.ByKind(o.GroupVersionKind().GroupKind()); resource.Namespaced {
			o.SetNamespace(cmp.Or(o.GetNamespace(), "default"))
		}
		sample := workload.Sample{Object: o}
		if i := slices.IndexFunc(crds, func(crd *apiextensionsv1.CustomResourceDefinition) bool { return crd.Spec.Names.Kind == o.GetKind() }); i >= 0 {
			sample.Schema = crds[i].Spec.Versions[0].Schema.OpenAPIV3Schema
		}
		f.samples = append(f.samples, sample)
	}
	return f
}

// executeActions sends actions to a new API server, requires each to succeed, and returns the changes that the edits
// committed.
func (f fixture) executeActions(t require.TestingT, actions []schedule.Action) []api.Change {
	server := apiserver.New(f.catalog, apiserver.Options{})
	for _, namespace := range []string{"team", "other"} {
		server.Do(api.Request{Method: http.MethodPost, Path: "/api/v1/namespaces", ContentType: runtime.ContentTypeJSON, Body: []byte(`{"metadata": {"name": "` + namespace + `"}}`)})
	}
	var edits []api.Change
	for _, action := range actions {
		target := action.Target
		resource, _ := server.ByKind(target.Key().GroupKind())
		request := api.Request{Method: http.MethodGet, Path: resource.Path(target.Namespace, target.Name), ContentType: runtime.ContentTypeJSON}
		body := action.Body
		switch action.Do {
		case schedule.Create:
			o := unstructured.Unstructured{Object: runtime.DeepCopyJSON(body)}
			o.SetAPIVersion(target.APIVersion)
			o.SetKind(target.Kind)
			o.SetName(target.Name)
			request.Method, request.Path, body = http.MethodPost, resource.Path(target.Namespace, ""), o.Object
		case schedule.Edit, schedule.Label:
			request.Method, request.ContentType = http.MethodPatch, string(types.MergePatchType)
		case schedule.Delete:
			request.Method, body = http.MethodDelete, map[string]any{"propagationPolicy": "Background"}
		case schedule.RemoveFinalizer:
			continue
		}
		if request.Method != http.MethodGet {
			var err error
			request.Body, err = json.Marshal(body)
			require.NoError(t, err)
		}
		response := server.Do(request)
		if !response.OK() || response.Header.Get("Warning") != "" {
			require.Fail(t, "not accepted", "%s %s %s\n%v %.600s", action.Do, target.Name, request.Body, response.Header, response.Body)
		}
		if action.Do == schedule.Edit {
			edits = append(edits, response.Changes...)
		}
	}
	return edits
}

// collectDifferences adds to found each path, without indexes, at which a and b differ, with its value in b. A list
// whose length changes is one difference.
func collectDifferences(path string, a, b any, found map[string]any) {
	x, xIsObject := a.(map[string]any)
	y, yIsObject := b.(map[string]any)
	p, _ := a.([]any)
	q, _ := b.([]any)
	switch {
	case xIsObject && yIsObject:
		for _, object := range []map[string]any{x, y} {
			for name := range object {
				collectDifferences(path+"."+name, x[name], y[name], found)
			}
		}
	case len(p) > 0 && len(p) == len(q):
		for i := range p {
			collectDifferences(path, p[i], q[i], found)
		}
	case !reflect.DeepEqual(a, b):
		found[path] = b
	}
}

func diffSpec(edit api.Change) map[string]any {
	found := map[string]any{}
	collectDifferences("spec", edit.Before.Object["spec"], edit.After.Object["spec"], found)
	return found
}
