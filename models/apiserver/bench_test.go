package apiserver_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/levelcheck/levelcheck/models/api"
	"github.com/levelcheck/levelcheck/models/apiserver"
)

const (
	ownedMetadata = `"metadata":{"name":"a","labels":{"app":"a"},"ownerReferences":[{"apiVersion":"example.test/v1","kind":"Thing","name":"a","uid":"1","controller":true}]}`
	podSpec       = `"spec":{"containers":[{"name":"main","image":"nginx:111","ports":[{"containerPort":80}],"env":[{"name":"A","value":"b"}],"resources":{"limits":{"cpu":"1"}}}]}`
)

// In each object and patch, 111 is a placeholder for the value that a write changes.
var benchmarkKinds = []struct{ kind, path, object, patch, status string }{
	{"Custom", thingsPath, strings.Replace(thingJSON, ":1", ":111", 1), `{"spec":{"replicas":111}}`, `{"status":{"replicas":111}}`},
	{"ConfigMap", configMapsPath, `{"apiVersion":"v1","kind":"ConfigMap",` + ownedMetadata + `,"data":{"a":"111"}}`, `{"data":{"a":"111"}}`, ""},
	{
		"Deployment", "/apis/apps/v1/namespaces/default/deployments",
		`{"apiVersion":"apps/v1","kind":"Deployment",` + ownedMetadata + `,"spec":{"selector":{"matchLabels":{"app":"a"}},"template":{"metadata":{"labels":{"app":"a"}},` + podSpec + `}}}`,
		`{"spec":{"replicas":111}}`, `{"status":{"replicas":111}}`,
	},
	{"Pod", "/api/v1/namespaces/default/pods", `{"apiVersion":"v1","kind":"Pod",` + ownedMetadata + `,` + podSpec + `}`, `{"metadata":{"labels":{"n":"111"}}}`, `{"status":{"message":"111"}}`},
}

// benchmarkWrites times batches of 100 writes, each on a new server that has received first. It fails on a
// no-op write.
func benchmarkWrites(b *testing.B, first api.Request, write func(n string, last []byte) api.Request) {
	requests, preparedAt := make([]api.Request, 100), int64(0)
	var s *apiserver.Server
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		// An update's body contains timestamps, which must be those of the current second.
		for i%len(requests) == 0 && preparedAt != time.Now().Unix() {
			b.StopTimer()
			s, preparedAt = apiserver.New(getCatalog(), apiserver.Options{}), time.Now().Unix()
			last := s.Do(first)
			for j := range requests {
				requests[j] = write(fmt.Sprint(200+j), last.Body)
				last = s.Do(requests[j])
			}
			b.StartTimer()
		}
		if i%len(requests) == 0 {
			s = apiserver.New(getCatalog(), apiserver.Options{})
			s.Do(first)
		}
		if r := s.Do(requests[i%len(requests)]); len(r.Changes) != 1 {
			b.Fatal(string(r.Body))
		}
	}
}

func BenchmarkWrite(b *testing.B) {
	for _, k := range benchmarkKinds {
		substituteValue := func(text, n string) string { return strings.Replace(text, "111", n, 1) }
		create, objectPath := newRequest("POST", k.path, k.object), k.path+"/a"
		run := func(name string, first api.Request, write func(n string, last []byte) api.Request) {
			b.Run(k.kind+"/"+name, func(b *testing.B) { benchmarkWrites(b, first, write) })
		}
		// An update sends the previous response with patch applied.
		newPutBuilder := func(path, patch string) func(string, []byte) api.Request {
			return func(n string, last []byte) api.Request {
				body, err := jsonpatch.MergePatch(last, []byte(substituteValue(patch, n)))
				require.NoError(b, err)
				return newRequest("PUT", path, string(body))
			}
		}
		run("create", create, func(n string, _ []byte) api.Request {
			return newRequest("POST", k.path, strings.Replace(k.object, `"name":"a"`, `"name":"a`+n+`"`, 1))
		})
		run("update", create, newPutBuilder(objectPath, k.patch))
		if k.status != "" {
			run("status", create, newPutBuilder(objectPath+"/status", k.status))
		}
		run("patch", create, func(n string, _ []byte) api.Request {
			return newRequest(types.MergePatchType, objectPath, substituteValue(k.patch, n))
		})
		apply := func(n string, _ []byte) api.Request {
			return newRequest(types.ApplyPatchType, objectPath+"?fieldManager=test", substituteValue(k.object, n))
		}
		run("apply", apply("111", nil), apply)
	}
}

// BenchmarkStartUp measures the time from parsed CRDs to the first stored custom resource.
func BenchmarkStartUp(b *testing.B) {
	largeCRD := parseCRD(thingCRD)
	fields := largeCRD.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"].Properties
	for i := range 330 {
		group := apiextensionsv1.JSONSchemaProps{Type: "object", Properties: map[string]apiextensionsv1.JSONSchemaProps{}}
		for j := range 20 {
			group.Properties[fmt.Sprint("field", j)] = apiextensionsv1.JSONSchemaProps{Type: "string", Description: strings.Repeat("word ", 23)}
		}
		fields[fmt.Sprint("group", i)] = group
	}
	text, err := json.Marshal(largeCRD)
	require.NoError(b, err)
	require.Greater(b, len(text), 1_000_000)
	manyCRDs := []*apiextensionsv1.CustomResourceDefinition{parseCRD(thingCRD)}
	for i := range 49 {
		manyCRDs = append(manyCRDs, parseCRD(strings.ReplaceAll(thingCRD, "example.test", fmt.Sprintf("example%d.test", i))))
	}
	for name, crds := range map[string][]*apiextensionsv1.CustomResourceDefinition{"1MB": {largeCRD}, "50CRDs": manyCRDs} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				c, err := apiserver.NewCatalog(crds)
				require.NoError(b, err)
				sendRequest(b, apiserver.New(c, apiserver.Options{}), 201, "POST", thingsPath, thingJSON)
			}
		})
	}
}
