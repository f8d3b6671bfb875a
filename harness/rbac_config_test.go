package harness

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	ctrl "sigs.k8s.io/controller-runtime"
)

func TestRBACResolution(t *testing.T) {
	const (
		role    = "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: r}, rules: [{verbs: [get]}]}"
		binding = "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: b}, roleRef: {kind: ClusterRole, name: absent}, subjects: [{kind: ServiceAccount}]}"
	)
	crds := os.DirFS(getAbsolutePath(t, "../testdata/crds"))
	samples := getAbsolutePath(t, "../testdata/samples")
	t.Chdir(t.TempDir())
	for project, manifest := range map[string]string{"valid": role, "unbound": binding, "dependency@v1.0.0": role, "none": ""} {
		require.NoError(t, os.CopyFS(project+"/config/crd/bases", crds))
		if manifest != "" {
			require.NoError(t, os.Mkdir(project+"/config/rbac", 0o700))
			require.NoError(t, os.WriteFile(project+"/config/rbac/role.yaml", []byte(manifest), 0o600))
		}
	}
	newOperator := func(name string) Operator {
		return Operator{Name: name, Setup: func(context.Context, ctrl.Manager) error { return nil }}
	}
	for name, testCase := range map[string]struct {
		projects, rbac []string
		// operators, if not nil, replaces Setup.
		operators                     []Operator
		expectedStatus, expectedError string
		expectedOperators             []string
	}{
		"default":                {projects: []string{"valid"}, expectedStatus: "checked against valid/config/rbac", expectedOperators: []string{""}},
		"explicit":               {projects: []string{"none"}, rbac: []string{"valid/config/rbac"}, expectedStatus: "checked against valid", expectedOperators: []string{""}},
		"disabled":               {projects: []string{"valid"}, rbac: []string{}, expectedStatus: "not checked: Config.RBAC is empty"},
		"no directory":           {projects: []string{"none"}, expectedStatus: "not checked: there is no directory rbac"},
		"roles of a dependency":  {projects: []string{"dependency@v1.0.0", "none"}, expectedStatus: "not checked: there is no directory rbac"},
		"default, missing role":  {projects: []string{"unbound"}, expectedStatus: `not checked: unbound/config/rbac/role.yaml binds ClusterRole "absent"`},
		"explicit, missing role": {projects: []string{"none"}, rbac: []string{"unbound/config/rbac"}, expectedError: `Config.RBAC: unbound/config/rbac/role.yaml binds ClusterRole "absent"`},
		"one named operator":     {projects: []string{"valid"}, operators: []Operator{newOperator("a")}, expectedStatus: "checked against", expectedOperators: []string{"a"}},
		"two named operators":    {projects: []string{"valid"}, operators: []Operator{newOperator("a"), newOperator("b")}, expectedStatus: "not checked: Config.Operators has several"},
		"explicit, two operators": {
			projects: []string{"none"}, rbac: []string{"valid/config/rbac"}, operators: []Operator{newOperator("a"), newOperator("b")},
			expectedStatus: "checked against", expectedOperators: []string{"a"},
		},
	} {
		cfg := Config{Samples: []string{samples}, RBAC: testCase.rbac, Operators: testCase.operators}
		for _, project := range testCase.projects {
			cfg.CRDs = append(cfg.CRDs, project+"/config/crd/bases")
		}
		if cfg.Operators == nil {
			cfg.Setup = func(ctrl.Manager) error { return nil }
		}
		resolved, err := resolveConfig(cfg, "")
		if testCase.expectedError != "" {
			require.ErrorContains(t, err, testCase.expectedError, name)
			continue
		}
		require.NoError(t, err, name)
		assert.True(t, strings.HasPrefix(resolved.rbacStatus, testCase.expectedStatus), "%s: %s", name, resolved.rbacStatus)
		assert.Equal(t, testCase.expectedOperators, slices.Collect(maps.Keys(resolved.rules.Permissions)), name)
	}
}

func getAbsolutePath(t *testing.T, path string) string {
	t.Helper()
	absolute, err := filepath.Abs(path)
	require.NoError(t, err)
	return absolute
}
