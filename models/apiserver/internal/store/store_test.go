package store_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/levelcheck/levelcheck/internal/rapidtest"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/kind"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/store"
)

func newVersion(isCustom bool, namespace, name string, revision uint64) *store.Version {
	k := &kind.Kind{APIVersion: "v1", IsCustom: isCustom}
	k.Kind = "Thing"
	metadata := map[string]any{"namespace": namespace, "name": name}
	return store.NewVersion(k, kind.Object{Content: map[string]any{"apiVersion": "v1", "kind": "Thing", "metadata": metadata}}, revision)
}

func TestTableMatchesMapAtEveryRevision(t *testing.T) {
	rapidtest.Check(t, func(t *rapid.T) {
		var table store.Table
		current, snapshots := map[string]*store.Version{}, [][]*store.Version{nil}
		names := rapid.SampledFrom([]string{"a", "b", "c"})
		commitCount := rapid.Uint64Range(1, 30).Draw(t, "commitCount")
		for revision := uint64(1); revision <= commitCount; revision++ {
			version := newVersion(false, names.Draw(t, "namespace"), names.Draw(t, "name"), revision)
			event := store.Event{Revision: revision, Before: current[version.Key], After: version}
			current[version.Key] = version
			if event.Before != nil && rapid.Bool().Draw(t, "delete") {
				event.After = nil
				delete(current, version.Key)
			}
			table.Commit(event)
			require.Same(t, event.After, table.Get(version.Key))
			require.Equal(t, len(current), table.Len())

			var snapshot []*store.Version
			for _, key := range slices.Sorted(maps.Keys(current)) {
				snapshot = append(snapshot, current[key])
			}
			snapshots = append(snapshots, snapshot)
		}
		for revision, expected := range snapshots {
			require.True(t, slices.Equal(expected, table.ListAt(uint64(revision))), "revision %d", revision)
			require.Len(t, table.ListEventsSince(uint64(revision)), int(commitCount)-revision)
		}
	})
}

func TestVersionEncodings(t *testing.T) {
	const metadata = `"metadata":{"name":"a","namespace":"n"}`
	builtIn, custom := newVersion(false, "n", "a", 1), newVersion(true, "n", "a", 1)
	assert.JSONEq(t, `{"apiVersion":"v1","kind":"Thing",`+metadata+`}`, string(builtIn.JSON()))
	assert.JSONEq(t, `{`+metadata+`}`, string(builtIn.AppendListItem(nil)))
	assert.Equal(t, custom.JSON(), custom.AppendListItem(nil))
	assert.JSONEq(t, `{"apiVersion":"meta.k8s.io/v1","kind":"PartialObjectMetadata",`+metadata+`}`, string(builtIn.MetadataJSON()))
}

func TestWithRevisionDoesNotModifyOriginal(t *testing.T) {
	original := newVersion(false, "n", "a", 1)
	assert.Equal(t, "7", original.WithRevision(7).APIObject().GetResourceVersion())
	assert.Empty(t, original.APIObject().GetResourceVersion())
}
