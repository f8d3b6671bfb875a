package realworld

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/corpus"
	"github.com/levelcheck/levelcheck/faults"
	"github.com/levelcheck/levelcheck/harness"
	"github.com/levelcheck/levelcheck/harness/schedule"
	"github.com/levelcheck/levelcheck/harness/workload"
)

// newReadYourWritesConfig is in this module because it needs the newest controller-runtime.
func newReadYourWritesConfig() harness.Config {
	cfg := corpus.NewReferenceConfig()
	cfg.Options = func() ctrl.Options {
		return ctrl.Options{Client: client.Options{Cache: &client.CacheOptions{EnableReadYourWritesConsistency: new(true)}}}
	}
	return cfg
}

// A dropped watch causes the bug of TestReadYourWritesBlocksAfterRelist, which has too many symptoms to accept.
func TestReadYourWritesConsistency(t *testing.T) {
	cfg := newReadYourWritesConfig()
	cfg.Faults = slices.DeleteFunc(faults.Default(), func(kind faults.Kind) bool { return kind.Name == faults.DroppedWatch.Name })
	harness.Check(t, cfg)
}

// docs/real-operators.md explains this bug.
func TestReadYourWritesBlocksAfterRelist(t *testing.T) {
	cfg := newReadYourWritesConfig()
	user, w := workload.For(cfg.Scheme), &v1.Widget{Namespace: "default", Name: "a", Spec: v1.WidgetSpec{Color: "red", Replicas: 1}}
	create, remove := user.Create(w), user.Delete(w, "")
	create.ID, remove.ID = 1, 2
	finding := harness.New(t, cfg).Replay(schedule.Schedule{Actions: []schedule.Action{create, remove}, Faults: []schedule.Fault{
		{Kind: faults.StaleCache.Name, At: schedule.Trigger{Action: 2}, Of: "Widget"},
		{Kind: faults.DroppedWatch.Name, At: schedule.Trigger{Action: 2, Verb: "create", Kind: "ConfigMap"}, Mode: "relist", Of: "ConfigMap"},
	}})
	require.NotNil(t, finding)
	assert.Equal(t, "convergence/blocked/Widget", finding.ID)
}
