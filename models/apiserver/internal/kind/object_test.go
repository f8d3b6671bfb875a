package kind_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/levelcheck/levelcheck/internal/jsonvalue"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/kind"
)

func newObject() kind.Object {
	return kind.Object{Content: map[string]any{
		"metadata": map[string]any{"name": "a", "generation": int64(2), "managedFields": []any{map[string]any{"manager": "test"}}},
		"spec":     map[string]any{"replicas": int64(1)},
	}}
}

func TestZeroObjectIsReadable(t *testing.T) {
	var o kind.Object
	assert.False(t, o.Exists())
	assert.False(t, o.IsTerminating())
	assert.Empty(t, o.Name())
	assert.Zero(t, o.Generation())
}

func TestCopiesDoNotModifyOriginal(t *testing.T) {
	original := newObject()
	shallow := original.ShallowCopy()
	shallow.SetMeta("name", nil)
	shallow.Content["status"] = "new"
	assert.NotContains(t, shallow.Meta(), "name")

	deep := original.DeepCopy()
	assert.Equal(t, original.Content, deep)
	jsonvalue.Get[map[string]any](deep, "spec")["replicas"] = int64(5)
	assert.Equal(t, newObject(), original)
}

func TestWithoutManagedFieldsHidesAndRestoresThem(t *testing.T) {
	original := newObject()
	result, err := original.WithoutManagedFields(func(content map[string]any) (kind.Object, error) {
		assert.Nil(t, jsonvalue.Lookup(content, "metadata", "managedFields"))
		return kind.Object{Content: content}, nil
	})
	require.NoError(t, err)
	assert.Equal(t, original, result)
	assert.Empty(t, original.Accessor().GetManagedFields())

	_, err = original.WithoutManagedFields(func(map[string]any) (kind.Object, error) { return kind.Object{}, errors.ErrUnsupported })
	require.ErrorIs(t, err, errors.ErrUnsupported)
}

func TestIsQualifiedFinalizer(t *testing.T) {
	for name, expected := range map[string]bool{"example.test/a": true, "kubernetes": true, "orphan": true, "foregroundDeletion": true, "cleanup": false} {
		assert.Equal(t, expected, kind.IsQualifiedFinalizer(name), name)
	}
}
