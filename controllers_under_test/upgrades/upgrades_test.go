package upgrades

import (
	"flag"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/levelcheck/levelcheck/controllers_under_test/corpus"
	"github.com/levelcheck/levelcheck/harness"
)

var stride = flag.Int("stride", 6, "TestOwnStatePasses checks one correct controller out of this many")

// TestUpgradeBugs saves a state of the previous release if its file has been deleted.
func TestUpgradeBugs(t *testing.T) {
	for _, bug := range []struct {
		name, expectedID, expectedText string
		setup                          func(ctrl.Manager, Release) error
	}{
		{"keeps_old_template", "upgrade/ConfigMap.data.min-tls-version/{owner}-config", `in a fresh install it ends as "1.3"`, KeepsOldTemplate},
		{"restarts_pods_on_upgrade", "upgrade/Deployment.restart/{owner}-server", `operator +update Deployment a-server`, RestartsPodsOnUpgrade},
	} {
		path := corpus.GetTestdataPath("states", bug.name+".yaml")
		newHarness := func(t *testing.T, release Release) *harness.Harness {
			return harness.New(t, corpus.NewConfig(func(mgr ctrl.Manager) error { return bug.setup(mgr, release) }))
		}
		t.Run(bug.name+"/previous", func(t *testing.T) {
			h := newHarness(t, Previous)
			if _, err := os.Stat(path); err != nil {
				h.SaveState(path)
			}
			assert.Empty(t, h.Upgrade(path))
		})
		t.Run(bug.name+"/buggy", func(t *testing.T) {
			h := newHarness(t, Buggy)
			assert.Empty(t, h.Search(harness.Search{Seed: 1, Runs: 5}).Findings, "expected that only an upgrade reveals the bug")
			findings := h.Upgrade(path)
			require.Len(t, findings, 1)
			assert.Equal(t, bug.expectedID, findings[0].ID)
			assert.Regexp(t, bug.expectedText, findings[0].String())
			t.Log(findings[0])
		})
		t.Run(bug.name+"/fixed", func(t *testing.T) { assert.Empty(t, newHarness(t, Fixed).Upgrade(path)) })
	}
}

func TestOwnStatePasses(t *testing.T) {
	for i, c := range corpus.ListCorrectControllers() {
		t.Run(c.Name, func(t *testing.T) {
			h, path := harness.New(t, c.Config), filepath.Join(t.TempDir(), "v1.yaml")
			if i%*stride != 0 || c.Config.Workload != nil {
				t.Skip("-stride omits it, or it has no samples")
			}
			h.SaveState(path)
			for _, finding := range h.Upgrade(path) {
				t.Error(finding)
			}
		})
	}
}
