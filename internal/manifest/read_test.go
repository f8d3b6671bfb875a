package manifest

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"
)

const (
	yamlA        = "apiVersion: example.com/v1\nkind: Widget\nmetadata:\n  name: a\nspec:\n  replicas: 2\n  script: |\n    café\n    two\n"
	yamlB        = "apiVersion: v1\nkind: Secret\nmetadata:\n  name: b\n  namespace: team\n"
	jsonA        = `{"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "a"}, "spec": {"replicas": 2, "script": "café\ntwo\n"}}`
	jsonB        = `{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "b", "namespace": "team"}}`
	twoDocuments = yamlA + "---\n" + yamlB
)

// chdirToFiles writes files to a temporary directory and makes it the working directory.
func chdirToFiles(t *testing.T, files map[string]string) {
	t.Chdir(t.TempDir())
	for name, text := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o750))
		require.NoError(t, os.WriteFile(name, []byte(text), 0o600))
	}
}

func readObjects(t *testing.T, paths ...string) []map[string]any {
	documents, err := new(Reader).Read(paths)
	require.NoError(t, err)
	var objects []map[string]any
	for _, document := range documents {
		objects = append(objects, document.Object.Object)
	}
	return objects
}

func TestEveryFormGivesTheSameObjects(t *testing.T) {
	expected := []map[string]any{
		{"apiVersion": "example.com/v1", "kind": "Widget", "metadata": map[string]any{"name": "a"}, "spec": map[string]any{"replicas": int64(2), "script": "café\ntwo\n"}},
		{"apiVersion": "v1", "kind": "Secret", "metadata": map[string]any{"name": "b", "namespace": "team"}},
	}
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(twoDocuments)
	require.NoError(t, err)
	for name, files := range map[string]map[string]string{
		"documents":       {"x.yaml": twoDocuments},
		"empty documents": {"x.yaml": "# Samples\n---\n---\n" + yamlA + "--- # next\n# nothing\n---\n" + yamlB + "---\n"},
		"CRLF":            {"x.yaml": strings.ReplaceAll(twoDocuments, "\n", "\r\n")},
		"CR":              {"x.yaml": strings.ReplaceAll(twoDocuments, "\n", "\r")},
		"byte-order mark": {"a.yaml": "\ufeff---\n" + yamlA, "b.json": "\ufeff" + jsonB},
		"UTF-16":          {"x.yaml": utf16},
		"flow style":      {"a.yaml": yamlA, "b.yaml": "{apiVersion: v1, kind: Secret, metadata: {name: b, namespace: team}}"},
		"JSON stream":     {"x.json": jsonA + "\n" + jsonB},
		"JSON array":      {"x.json": "[" + jsonA + "," + jsonB + "]"},
		"List":            {"x.yaml": "apiVersion: v1\nkind: List\nitems:\n- " + jsonA + "\n- " + jsonB + "\n"},
		"typed List":      {"a.yaml": yamlA, "b.yaml": "apiVersion: v1\nkind: SecretList\nitems:\n- metadata: {name: b, namespace: team}\n"},
		"document end":    {"x.yaml": "%YAML 1.1\n---\n" + yamlA + "...\n---\n" + yamlB + "...\n"},
		"merge key":       {"a.yaml": yamlA, "b.yaml": "apiVersion: v1\nkind: Secret\nmetadata:\n  <<: {name: c, namespace: team}\n  name: b\n"},
		"empty List":      {"x.yaml": twoDocuments + "---\napiVersion: v1\nkind: List\nitems:\n"},
		"subdirectories":  {"a/x.YML": yamlA, "b/c/x.json": jsonB},
		"exported":        {"x.yaml": twoDocuments + "  uid: u\n  resourceVersion: \"7\"\n  creationTimestamp: null\n  managedFields: []\n"},
		"other files": {
			"x.yaml": twoDocuments, "kustomization.yaml": "resources:\n- x.yaml\n", "README.md": "{{", "empty.yaml": "", ".git/x.yaml": "{{", ".#x.yaml": "{{",
			"kustomizeconfig.yaml": "nameReference:\n- kind: Service\n", "patch.yaml": "- op: add\n  path: /spec/a\n  value: 1\n",
			"Chart.yaml": "apiVersion: v2\nname: chart\n", "component.yaml": "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\n",
		},
	} {
		t.Run(name, func(t *testing.T) {
			chdirToFiles(t, files)
			assert.Equal(t, expected, readObjects(t, "."))
		})
	}
}

func TestFileInTwoPathsIsReadOnce(t *testing.T) {
	chdirToFiles(t, map[string]string{"samples/x.yaml": yamlA, "other.txt": yamlB})
	assert.Len(t, readObjects(t, "samples", "./samples/x.yaml", "other.txt"), 2)
}

func TestNullSpecBecomesEmpty(t *testing.T) {
	chdirToFiles(t, map[string]string{"x.yaml": yamlB + "spec:\n  # TODO(user): Add fields here\n"})
	assert.Equal(t, map[string]any{}, readObjects(t, "x.yaml")[0]["spec"])
}

func TestTemplateInsideAValueIsData(t *testing.T) {
	chdirToFiles(t, map[string]string{"x.yaml": yamlB + "stringData:\n  alert: '{{ .Labels.job }} is down'\n"})
	assert.Len(t, readObjects(t, "x.yaml"), 1)

	chdirToFiles(t, map[string]string{"x.yaml": yamlB + "  annotations: {" + allowTemplatesAnnotation + ": ''}\ntype: '{{ .Values.type }}'\n"})
	assert.Equal(t, "{{ .Values.type }}", readObjects(t, "x.yaml")[0]["type"])
}

func TestSymbolicLinksAreFollowedOnce(t *testing.T) {
	chdirToFiles(t, map[string]string{"samples/a.yaml": yamlA, "shared/b.yaml": yamlB})
	for link, target := range map[string]string{"samples/linked": "../shared", "samples/z.yaml": "a.yaml", "shared/cycle": "../samples"} {
		require.NoError(t, os.Symlink(target, link))
	}
	assert.Len(t, readObjects(t, "samples"), 2)

	require.NoError(t, os.Symlink("../missing", "samples/dangling"))
	_, err := new(Reader).Read([]string{"samples"})
	assert.ErrorContains(t, err, "resolving samples/dangling")
}

func TestScalarsHaveKubectlTypes(t *testing.T) {
	for _, scalar := range []string{"yes", "Off", "'no'", "y", "010", "0x1F", "1_000", "1e3", "1.0", "1:30", "2001-01-01", "2001-01-01T00:00:00Z", "~", "!!str 1", "!!binary aGk=", "{1: a, on: b}"} {
		text := []byte("a: " + scalar)
		expected, err := yaml.YAMLToJSON(text)
		require.NoError(t, err)
		actual, err := DecodeDocuments(text)
		require.NoError(t, err)
		assert.JSONEq(t, string(expected), string(actual[0]), scalar)
	}
}

func TestErrorsNeverQuoteValues(t *testing.T) {
	for _, value := range []string{"*hunter2", "*hunter2!x", "&hunter2", "!hunter2", "!!hunter2", "!!int hunter2", "{{hunter2}}", "{[hunter2]: a}", "&hunter2 [*hunter2]", "@hunter2", "%hunter2", "|hunter2", `"hunter2`, "hunter2: a", "{<<: hunter2}"} {
		chdirToFiles(t, map[string]string{"x.yaml": yamlB + "stringData:\n  password: " + value + "\n"})
		_, err := new(Reader).Read([]string{"x.yaml"})
		require.ErrorContains(t, err, "x.yaml", value)
		require.ErrorContains(t, err, "line ", value)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestCheckFieldsReportsUnknownFields(t *testing.T) {
	schema := &apiextensionsv1.JSONSchemaProps{Type: "object", Properties: map[string]apiextensionsv1.JSONSchemaProps{"spec": {Type: "object"}}}
	const widget = "apiVersion: example.com/v1\nkind: Widget\n"
	for _, testCase := range []struct {
		text, expected string
		schema         *apiextensionsv1.JSONSchemaProps
	}{
		{yamlB + "stringdata: {a: b}", `x.yaml is not a valid Secret: strict decoding error: unknown field "stringdata"`, nil},
		{yamlB + "  lables: {a: b}", `unknown field "metadata.lables"`, nil},
		{crd + "sepc: {}", `unknown field "sepc"`, nil},
		{widget + "spec: {colour: red}", "x.yaml: the CRD has no field spec.colour", schema},
		{widget + "metadata: {name: a, namepsace: b}", "the CRD has no field metadata.namepsace", schema},
	} {
		chdirToFiles(t, map[string]string{"x.yaml": testCase.text})
		documents, err := new(Reader).Read([]string{"x.yaml"})
		require.NoError(t, err)
		assert.ErrorContains(t, documents[0].CheckFields(testCase.schema), testCase.expected)
	}
}

func TestInvalidFileErrorNamesFileAndCause(t *testing.T) {
	const helmError = "x.yaml is an unrendered Helm template"
	for text, expected := range map[string]string{
		"":                            "x.yaml contains no Kubernetes object",
		"\xff\xfd":                    "x.yaml: invalid text encoding",
		"a:\n\tb: 1\n":                "x.yaml: invalid YAML or JSON",
		"```yaml\n" + yamlA + "```\n": "x.yaml: invalid YAML or JSON: the file starts with a Markdown code fence",
		`{"kind": `:                   "x.yaml: invalid YAML or JSON",
		yamlA + "---\na: [\n":         "x.yaml: invalid YAML or JSON: yaml: line 11",
		yamlA + yamlB:                 `x.yaml: line 10: key "apiVersion" is already defined at line 1`,
		`{"kind": "A", "kind": "B"}`:  `x.yaml: line 1: key "kind" is already defined`,
		"apiVersion: v1\nkind: List\nitems: [{data: {}}]": "x.yaml, item 1 has no apiVersion",
		"apiVersion: v1\nkind: List\nitem: []":            "x.yaml is a List with no items field",
		yamlB + `type: "{{ .Values.type | quote }}"`:      helmError,
		yamlB + `list: ['a-{{ include "name" . }}']`:      helmError,
		yamlB + `data: {"{{ $.Release.Name }}": a}`:       helmError,
		"kind: Secret\n":          "x.yaml has no apiVersion",
		yamlA + "---\nspec: {}\n": "x.yaml, document 2 has no apiVersion",

		"apiVersion: v1\nmetadata: {name: a}\n":                          "x.yaml has no kind",
		"{{- if .Values.crds.enabled }}\n" + yamlB + "{{- end }}\n":      helmError,
		yamlB + "  labels:\n    {{- include \"labels\" . | nindent 4 }}": helmError,
		yamlB + "type: {{ .Values.type }}\n":                             helmError,
		strings.Replace(yamlB, "team", `"{{ .Release.Namespace }}"`, 1):  helmError,
	} {
		chdirToFiles(t, map[string]string{"x.yaml": text})
		_, err := new(Reader).Read([]string{"x.yaml"})
		assert.ErrorContains(t, err, expected, "%q", text)
	}
}

func TestInvalidPathErrorNamesPath(t *testing.T) {
	chdirToFiles(t, map[string]string{"huge.yaml": "", "bare/kustomization.yaml": "resources: []"})
	require.NoError(t, os.Truncate("huge.yaml", maxFileSize+1))
	for path, expected := range map[string]string{
		"":            "a path is empty",
		"config/crds": "config/crds does not exist (resolved to ",
		"bare":        "bare contains no Kubernetes object",
		"huge.yaml":   "huge.yaml is larger than the limit of 64 MiB",
	} {
		_, err := new(Reader).Read([]string{path})
		assert.ErrorContains(t, err, expected)
	}
}

func FuzzDecode(f *testing.F) {
	for _, seed := range []string{twoDocuments, jsonA, "[[" + jsonB + "]]", "{apiVersion: v1, kind: List, items: [1, null]}", "{apiVersion: a/b/c, kind: K, metadata: 1}"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		encodedValues, _ := DecodeDocuments(text)
		for _, encoded := range encodedValues {
			require.True(t, json.Valid(encoded))
			var value any
			_ = utiljson.Unmarshal(encoded, &value) // A number may be out of range.
			documents, _ := appendObjects(nil, "x", value, nil)
			for _, document := range documents {
				require.NotEmpty(t, document.Object.DeepCopy().GetKind())
			}
		}
	})
}
