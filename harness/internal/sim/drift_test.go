package sim

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/levelcheck/levelcheck/internal/jsonvalue"
)

func TestBuildFieldPatch(t *testing.T) {
	parse := func(text string) jsonObject {
		object, _, err := jsonvalue.ParseObject([]byte(text))
		require.NoError(t, err)
		return object
	}
	const content = `{"kind": "Secret", "data": {"a/b": "YWI="}, "spec": {"paused": true, "items": [{"port": 80, "image": "app:1.9"}, {"port": 81}]}}`
	object := &unstructured.Unstructured{Object: parse(content)}
	for field, expected := range map[string]string{
		"/spec/paused":        `{"spec": {"paused": false}}`,
		"/spec/items/0/port":  `{"spec": {"items": [{"port": 81, "image": "app:1.9"}, {"port": 81}]}}`,
		"/spec/items/0/image": `{"spec": {"items": [{"port": 80, "image": "app:1.10"}, {"port": 81}]}}`,
		"/data/a~1b":          `{"data": {"a/b": "eHh4"}}`,
	} {
		assert.Equal(t, parse(expected), buildFieldPatch(object, field), field)
	}
	for _, field := range []string{"/spec", "/spec/absent", "/absent/field", "/spec/items/2/port", "/spec/items/x", "/spec/paused/x", "/", "spec"} {
		assert.Nil(t, buildFieldPatch(object, field), field)
	}
	assert.Equal(t, parse(content), object.Object, "the stored object is unchanged")
}
