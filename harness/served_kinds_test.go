package harness

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/levelcheck/levelcheck/models/apiserver"
)

func TestDescribeServedKinds(t *testing.T) {
	catalog, err := apiserver.NewCatalog(nil)
	require.NoError(t, err)
	for unknown, expectedPattern := range map[schema.GroupVersionKind]string{
		{Group: "apps", Version: "v1", Kind: "Deploymnet"}:            `is Deployment in apps/v1; the group "apps" serves .*StatefulSet \(v1\)`,
		{Group: "batch", Version: "v1beta1", Kind: "Job"}:             `is Job in batch/v1; the group "batch" serves .*Job \(v1\)`,
		{Version: "v1", Kind: "configmaps"}:                           `is ConfigMap in v1; the group "" serves .*Secret \(v1\)`,
		{Group: "extensions", Version: "v1beta1", Kind: "Deployment"}: `is Deployment in apps/v1; the served groups are .*"apps"`,
	} {
		assert.Regexp(t, expectedPattern, describeServedKinds(catalog, unknown))
	}
}
