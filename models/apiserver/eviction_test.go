package apiserver_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"

	"github.com/levelcheck/levelcheck/internal/jsonvalue"
	"github.com/levelcheck/levelcheck/models/apiserver"
)

func TestEvictionReportsTheChangeToItsBudget(t *testing.T) {
	const podsPath, budgetsPath = "/api/v1/namespaces/default/pods", "/apis/policy/v1/namespaces/default/poddisruptionbudgets"
	s := apiserver.New(getCatalog(), apiserver.Options{})
	for _, name := range []string{"a", "b"} {
		sendRequest(t, s, 201, "POST", podsPath, `{"metadata":{"name":"`+name+`"},"spec":{"nodeName":"n","containers":[{"name":"c","image":"c"}]}}`)
		sendRequest(t, s, 200, types.MergePatchType, podsPath+"/"+name+"/status", `{"status":{"phase":"Running","conditions":[{"type":"Ready","status":"True"}]}}`)
	}
	sendRequest(t, s, 201, "POST", budgetsPath, `{"metadata":{"name":"all"},"spec":{"minAvailable":1,"selector":{}}}`)
	evict := newRequest("POST", podsPath+"/a/eviction", `{"metadata":{"name":"a"}}`)
	assert.Equal(t, "10", s.Do(evict).Header.Get("Retry-After"))

	sendRequest(t, s, 200, types.MergePatchType, budgetsPath+"/all/status", `{"status":{"observedGeneration":1,"disruptionsAllowed":1}}`)
	changes := s.Do(evict).Changes
	require.Len(t, changes, 3)
	assert.Contains(t, jsonvalue.Lookup(changes[0].After.Object, "status", "disruptedPods"), "a")
	assert.Nil(t, jsonvalue.Lookup(changes[0].Before.Object, "status", "disruptedPods"))
	assert.NotNil(t, changes[2].After.GetDeletionTimestamp())
	sendRequest(t, s, 429, "POST", podsPath+"/b/eviction", `{"metadata":{"name":"b"}}`)
}
