package harness

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	ctrl "sigs.k8s.io/controller-runtime"
)

func TestIgnoreRejectsUnknownKindsAndFields(t *testing.T) {
	resolved, err := resolveConfig(Config{
		CRDs: []string{"../testdata/crds"}, Samples: []string{"../testdata/samples"}, Outside: []string{"Bucket"},
		Setup: func(ctrl.Manager) error { return nil },
	}, "")
	require.NoError(t, err)
	for _, entry := range []string{
		"Widget", "Widget.status", "Widget.errors", "Widget.status.conditions[Ready].message", "Widget.metadata.finalizers",
		"Widget.metadata.annotations.example.com/at", "Job.status.active", "Secret.data.tls.crt", "Bucket", "CustomResourceDefinition.spec",
		"idempotence/Widget.status.revisions", "no-leak/Secret/{owner}-password", "status-stored/Widget.status.pruned", "rbac/secrets/get", "convergence/goal",
		"Deployment.spec.template.spec.containers[app].image", "Service.spec.sessionAffinityConfig.clientIP.timeoutSeconds",
	} {
		require.NoError(t, resolved.validateIgnoreEntry(entry), entry)
	}
	for entry, expectedTexts := range map[string]string{
		"":                                 `a kind ""`,
		"no-leek/Secret":                   `there is no property "no-leek"`,
		"no-leak/secret/{owner}":           `a kind "secret"`,
		"convergence/Wigdet.errors":        `a kind "Wigdet"`,
		"widgets":                          `a kind "widgets"`,
		"status.phase":                     `a kind "status"`,
		"Widget.Status":                    `Widget has no field "Status"; it has apiVersion, kind, metadata, spec, status`,
		"Widget.metadata.label":            `Widget.metadata has no field "label"`,
		"Widget.status.conditions.message": "Widget.status.conditions has no fields",
		"Job.status.activ":                 `Job.status has no field "activ"`,
		"Pod.spec.containers.image":        "Pod.spec.containers has no fields",
	} {
		assert.ErrorContains(t, resolved.validateIgnoreEntry(entry), expectedTexts, entry)
	}
}
