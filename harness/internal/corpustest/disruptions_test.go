package corpustest

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/corpus"
	"github.com/levelcheck/levelcheck/harness"
	"github.com/levelcheck/levelcheck/harness/schedule"
	"github.com/levelcheck/levelcheck/harness/workload"
)

func TestEvictionReplaysOnBothBackends(t *testing.T) {
	bug := corpus.GetBug("keeps_evicted_pod")
	user := workload.For(bug.Buggy.Scheme)
	w := &v1.Widget{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: "a"}, Spec: v1.WidgetSpec{Replicas: 1, Color: "red"}}
	s := schedule.Schedule{Actions: []schedule.Action{user.Create(w), user.Disrupt(w, "Pod", schedule.EvictPod)}}
	s.Actions[0].ID, s.Actions[1].ID = 1, 2
	replay := func(t *testing.T) {
		t.Run("buggy", func(t *testing.T) {
			finding := harness.New(t, bug.Buggy).Replay(s)
			require.NotNil(t, finding)
			assert.Equal(t, "history-independence/Pod.failed/{owner}-broker", finding.ID)
			assert.Contains(t, finding.String(), "node pressure evicts Pod default/a-broker")
			assert.Contains(t, finding.String(), "status.reason=Evicted")
		})
		t.Run("fixed", func(t *testing.T) { assert.Nil(t, harness.New(t, bug.Fixed).Replay(s)) })
	}
	t.Run("simulated", replay)
	t.Run("envtest", func(t *testing.T) {
		useEnvtest(t)
		replay(t)
	})
}
