package harness_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
	"github.com/levelcheck/levelcheck/harness"
	"github.com/levelcheck/levelcheck/properties"
)

func TestMissingVerbIsFoundInTheSampleSchedule(t *testing.T) {
	const roleFormat = `{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: manager}, rules: [
  {apiGroups: [corpus.levelcheck.test], resources: [widgets], verbs: [get, list, watch]},
  {apiGroups: [""], resources: [configmaps], verbs: [list, watch]},
  {apiGroups: [corpus.levelcheck.test], resources: [widgets/status], verbs: [%s]}]}`
	for verb, expectedIDs := range map[string][]string{"update": nil, "get": {"rbac/widgets/status.corpus.levelcheck.test/update"}} {
		t.Run(verb, func(t *testing.T) {
			cfg := newWidgetConfig(newStatusSetup(widget.MarkReady))
			cfg.Properties = []properties.Property{properties.RBAC}
			cfg.RBAC = []string{filepath.Join(t.TempDir(), "role.yaml")}
			require.NoError(t, os.WriteFile(cfg.RBAC[0], fmt.Appendf(nil, roleFormat, verb), 0o600))
			var actualIDs []string
			result := harness.New(t, cfg).Search(harness.Search{Runs: 1})
			for _, finding := range result.Findings {
				actualIDs = append(actualIDs, finding.ID)
			}
			assert.Equal(t, expectedIDs, actualIDs)
			assert.Equal(t, 1-len(expectedIDs), result.ScheduleCount)
		})
	}
}
