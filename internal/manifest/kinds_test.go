package manifest

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	crdHeader = "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: widgets.example.com}\n"
	crd       = crdHeader + "spec: {group: example.com, scope: Namespaced, names: {kind: Widget, plural: widgets}}\n"
)

func TestCRDsSkipsPatchesDuplicatesAndOtherKinds(t *testing.T) {
	chdirToFiles(t, map[string]string{
		"bases/widgets.yaml": crd, "install.yaml": twoDocuments + "---\n" + crd,
		"patches/webhook.yaml": crdHeader + "spec: {conversion: {strategy: Webhook}}\n",
	})
	crds, err := new(Reader).ReadCRDs([]string{"."})
	require.NoError(t, err)
	require.Len(t, crds, 1)
	assert.Equal(t, "Widget", crds[0].Spec.Names.Kind)
}

func TestCRDsReportsInvalidDefinitions(t *testing.T) {
	for text, expected := range map[string]string{
		twoDocuments: "x.yaml contains no CustomResourceDefinition",
		strings.Replace(crd, "/v1", "/v1beta1", 1):                                   "convert it to apiextensions.k8s.io/v1",
		strings.Replace(crd, "Namespaced", "[1]", 1):                                 "x.yaml is not a valid CustomResourceDefinition",
		strings.Replace(crd, "widgets}", "1}", 1):                                    "spec.names.plural of type string",
		strings.Replace(crd, "scope", "scoep", 1):                                    `unknown field "spec.scoep"`,
		strings.Replace(crd, "plural: widgets", `plural: "{{ .Values.plural }}"`, 1): "unrendered Helm template",
		crd + "---\n" + strings.Replace(crd, "Namespaced", "Cluster", 1):             "defined differently in x.yaml, document 1 and in x.yaml, document 2",
	} {
		chdirToFiles(t, map[string]string{"x.yaml": text})
		_, err := new(Reader).ReadCRDs([]string{"x.yaml"})
		assert.ErrorContains(t, err, expected)
	}
}

func TestWebhooksSkipsPatches(t *testing.T) {
	const (
		header = "apiVersion: admissionregistration.k8s.io/v1\nmetadata: {name: hooks}\n"
		hook   = "webhooks: [{name: a.example.com, clientConfig: {service: {name: s, path: /a}}, rules: [{operations: [CREATE]}]}]\n"
	)
	chdirToFiles(t, map[string]string{
		"manifests.yaml": header + "kind: MutatingWebhookConfiguration\n" + hook + "---\n" + header + "kind: ValidatingWebhookConfiguration\n" + hook,
		"patch.yaml":     header + "kind: MutatingWebhookConfiguration\nwebhooks: [{name: a.example.com, objectSelector: {}}]\n",
		"secret.yaml":    yamlB,
	})
	mutating, validating, err := new(Reader).ReadWebhooks([]string{"."})
	require.NoError(t, err)
	require.Len(t, mutating, 1)
	require.Len(t, validating, 1)
	assert.Equal(t, "/a", *mutating[0].Webhooks[0].ClientConfig.Service.Path)
}
