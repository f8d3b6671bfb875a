package workload_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/harness/schedule"
	"github.com/levelcheck/levelcheck/harness/workload"
	"github.com/levelcheck/levelcheck/internal/jsonvalue"
	"github.com/levelcheck/levelcheck/models/api"
)

func TestInventoryDescribesWhatTheOperatorCreatedAndRead(t *testing.T) {
	run := &history.History{End: history.State{}}
	reconcile := &history.Reconcile{Subject: api.Key{Kind: "Widget", Name: "a"}, Reads: []history.Read{{UID: "a"}, {UID: "token"}}}
	create := func(role history.Role, kind, name string, owner types.UID, content string) api.Object {
		body, _, err := jsonvalue.ParseObject([]byte(content))
		require.NoError(t, err)
		object := &unstructured.Unstructured{Object: body}
		object.SetKind(kind)
		object.SetName(name)
		if object.SetUID(types.UID(name)); owner != "" {
			object.SetOwnerReferences([]metav1.OwnerReference{{UID: owner}})
		}
		call := &history.Call{Verb: "create", Body: jsonvalue.Marshal(body)}
		if role == history.Operator {
			call.Reconcile = reconcile
		}
		change := api.Change{Key: api.KeyOf(object), After: object}
		run.Steps = append(run.Steps, history.Step{Actor: history.Actor{Role: role}, Call: call, Changes: []api.Change{change}})
		run.End.Apply(change)
		return object
	}
	token := create(history.Harness, "Secret", "token", "", `{}`)
	create(history.Harness, "Secret", "unread", "", `{}`)
	sample := create(history.User, "Widget", "a", "", `{"metadata": {"finalizers": ["cleanup"]}}`)
	create(history.Operator, "StatefulSet", "server", "a", `{"spec": {"selector": {"matchLabels": {"app": "a"}}, "ports": [{"name": "web", "port": 80}, {"port": 81}]}}`)
	create(history.BuiltIn, "Pod", "server-0", "server", `{}`)
	create(history.Operator, "Secret", "unowned", "", `{"stringData": {"a/b": "c"}}`)
	run.Reconciles = []*history.Reconcile{reconcile}
	run.AppliedActions = []history.AppliedAction{{Action: schedule.Action{Target: schedule.Target{Kind: "Widget", Name: "a"}}}}

	assert.Equal(t, []workload.SampleInventory{{
		Key:           api.KeyOf(sample),
		Children:      []workload.ChildInventory{{Kind: "Secret", Fields: []string{"/data/a~1b"}}, {Kind: "StatefulSet", Fields: []string{"/spec/ports/0/port"}}},
		WorkloadKinds: []string{"StatefulSet"}, Finalizers: []any{"cleanup"}, ReadFixtures: []api.Key{api.KeyOf(token)},
	}}, workload.TakeInventory(run).Samples)
}
