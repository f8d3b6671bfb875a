package manifest

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/levelcheck/levelcheck/internal/rbac"
)

var projectKustomization = []string{"testdata/config/default/kustomization.yaml"}

func TestKustomizationPatchesCRDs(t *testing.T) {
	crds, err := new(Reader).ReadCRDs(projectKustomization)
	require.NoError(t, err)
	require.Len(t, crds, 1)
	assert.Equal(t, "widgets.example.com", crds[0].Name)
	assert.Equal(t, apiextensionsv1.WebhookConverter, crds[0].Spec.Conversion.Strategy)
}

func TestReaderRendersAKustomizationOnce(t *testing.T) {
	directory := t.TempDir()
	require.NoError(t, os.CopyFS(directory, os.DirFS("testdata/config")))
	paths := []string{filepath.Join(directory, "default", "kustomization.yaml")}
	var reader Reader
	first, err := reader.Read(paths)
	require.NoError(t, err)
	expectedName := first[0].Object.GetName()
	first[0].Object.SetName("modified")
	require.NoError(t, os.WriteFile(paths[0], []byte("resources: [missing.yaml]"), 0o600))

	second, err := reader.Read(paths)
	require.NoError(t, err)
	assert.Equal(t, expectedName, second[0].Object.GetName())
	_, err = new(Reader).Read(paths)
	assert.ErrorContains(t, err, "missing.yaml")
}

func TestKustomizationPatchesWebhooks(t *testing.T) {
	mutating, validating, err := new(Reader).ReadWebhooks(projectKustomization)
	require.NoError(t, err)
	assert.Empty(t, validating)
	require.Len(t, mutating, 1)
	assert.Equal(t, "widget-defaults", mutating[0].Name)
	webhook := mutating[0].Webhooks[0]
	assert.Equal(t, map[string]string{"widgets": "enabled"}, webhook.NamespaceSelector.MatchLabels)
	assert.Equal(t, "/mutate", *webhook.ClientConfig.Service.Path)
}

func TestKustomizationGrantsRolesInTheOperatorsNamespace(t *testing.T) {
	grants, err := new(Reader).ReadGrants(projectKustomization)
	require.NoError(t, err)
	leaseRules := []rbacv1.PolicyRule{{APIGroups: []string{"coordination.k8s.io"}, Resources: []string{"leases"}, Verbs: []string{"update"}}}
	assert.Equal(t, rbac.Grants{
		ClusterRules:   []rbacv1.PolicyRule{{APIGroups: []string{"example.com"}, Resources: []string{"widgets"}, Verbs: []string{"watch"}}},
		NamespaceRules: map[string][]rbacv1.PolicyRule{"": leaseRules, "widget-system": leaseRules},
	}, grants)
}

func TestDirectoryIsNotRendered(t *testing.T) {
	crds, err := new(Reader).ReadCRDs([]string{"testdata/config/crd"})
	require.NoError(t, err)
	require.Len(t, crds, 1)
	assert.Nil(t, crds[0].Spec.Conversion)
}

func TestKustomizationRunsBuiltInPlugins(t *testing.T) {
	chdirToFiles(t, map[string]string{
		"kustomization.yaml": `{resources: [b.yaml], commonAnnotations: {path: "https://example.com"}, transformers: [prefix.yaml,
  "{apiVersion: builtin, kind: SuffixTransformer, metadata: {name: s}, suffix: -z, fieldSpecs: [{path: metadata/name}]}"]}`,
		"prefix.yaml": "{apiVersion: builtin, kind: PrefixTransformer, metadata: {name: p}, prefix: a-, fieldSpecs: [{path: metadata/name}]}",
		"b.yaml":      yamlB,
	})
	documents, err := new(Reader).Read([]string{"kustomization.yaml"})
	require.NoError(t, err)
	require.Len(t, documents, 1)
	assert.Equal(t, "kustomization.yaml, Secret a-b-z", documents[0].Source)
}

func TestKustomizationErrorsNameTheFileAndTheCause(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		t.Errorf("kustomize requested %s", request.URL)
	}))
	defer server.Close()
	t.Setenv("PATH", "") // A missed check must not start git.
	const remote = "URL is a remote resource"
	for kustomization, expected := range map[string]string{
		`resources: ["URL"]`:  remote,
		`Resources: ["URL"]`:  remote,
		`components: ["URL"]`: remote,
		`resources: ["github.com/example/project/config?ref=v1"]`: "ref=v1 is a remote resource",
		`bases: ["git@example.com:example/project"]`:              "project is a remote resource",
		`patches: [{path: "URL"}]`:                                remote,
		`openapi: {path: "URL"}`:                                  remote,
		`configMapGenerator: [{name: a, files: ["key=URL"]}]`:     remote,
		`transformers: ["URL"]`:                                   remote,
		`transformers: [patch.yaml]`:                              remote,
		`transformers: [plugins]`:                                 "plugins is not a regular file",
		`generators: [external.yaml]`:                             "Script of example.com/v1 is an external plugin",
		`helmCharts: [{name: chart}]`:                             "helm template",
		`generators: ["{apiVersion: builtin, kind: HelmChartInflationGenerator, metadata: {name: a}}"]`: "helm template",
		`resources: [missing.yaml]`: "missing.yaml",
		`resources: [`:              "invalid kustomization",
		`resourcez: []`:             `unknown field "resourcez"`,
	} {
		t.Run(kustomization, func(t *testing.T) {
			insertURL := strings.NewReplacer("URL", server.URL+"/a.yaml").Replace
			chdirToFiles(t, map[string]string{
				"overlay/kustomization.yaml":      "resources: [../base]",
				"base/kustomization.yaml":         insertURL(kustomization),
				"base/patch.yaml":                 insertURL(`{apiVersion: builtin, kind: PatchTransformer, metadata: {name: a}, path: "URL"}`),
				"base/external.yaml":              "{apiVersion: example.com/v1, kind: Script, metadata: {name: a}}",
				"base/plugins/kustomization.yaml": "resources: []",
			})
			_, err := new(Reader).Read([]string{"overlay/kustomization.yaml"})
			require.ErrorContains(t, err, "rendering overlay/kustomization.yaml: ")
			require.ErrorContains(t, err, string(filepath.Separator)+"base")
			assert.ErrorContains(t, err, insertURL(expected))
		})
	}
}
