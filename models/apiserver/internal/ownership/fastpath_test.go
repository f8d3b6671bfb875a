package ownership

import (
	"bytes"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"pgregory.net/rapid"
	"sigs.k8s.io/structured-merge-diff/v6/schema"
	"sigs.k8s.io/yaml"

	"github.com/levelcheck/levelcheck/internal/fastpath"
	"github.com/levelcheck/levelcheck/internal/jsonvalue"
	"github.com/levelcheck/levelcheck/internal/rapidtest"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/custom"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/kind"
)

const crdWithAllMergeTypes = `
metadata: {name: things.example.test}
spec:
  group: example.test
  names: {kind: Thing, plural: things}
  scope: Cluster
  versions:
  - name: v1
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          status: &small {type: object, properties: {a: {type: string}, b: {type: object, additionalProperties: {type: integer}}}}
          spec:
            type: object
            properties:
              either: {x-kubernetes-int-or-string: true}
              free: {type: object, x-kubernetes-preserve-unknown-fields: true}
              groups: {type: object, additionalProperties: *small}
              whole: {type: object, x-kubernetes-map-type: atomic, properties: {a: {type: string}}}
              list: {type: array, items: *small}
              set: {type: array, x-kubernetes-list-type: set, items: {type: string}}
              keyed:
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [z, k]
                items: {type: object, required: [k], properties: {k: {type: string}, z: {type: integer, default: 1}, inner: *small}}
`

// drawValue draws from a small set of values, so that writes often overlap.
func drawValue(t *rapid.T, s *schemaNode, depth int) any {
	choice := rapid.IntRange(0, 29).Draw(t, "choice")
	switch {
	case choice == 17:
		return nil
	case s.object != nil && (s.scalar == "" || choice%3 == 0 && depth < 4):
		object, names := map[string]any{}, slices.Sorted(maps.Keys(s.object.fields))
		if s.object.additionalFields != nil {
			names = append(names, "x", "y")
		}
		for _, name := range names {
			if field, _ := s.object.lookupField(name); name == "k" || rapid.Bool().Draw(t, name) {
				object[name] = drawValue(t, field, depth+1)
			}
		}
		return object
	case s.list != nil && (s.scalar == "" || choice%3 == 1 && depth < 4):
		items := []any{}
		for range choice % 3 {
			items = append(items, drawValue(t, s.list.item, depth+1))
		}
		return items
	case s.scalar == schema.Numeric:
		return int64(choice % 2)
	}
	return []string{"a", "b", "c"}[choice%3]
}

// drawObject draws a new object, or a modification of previous.
func drawObject(t *rapid.T, k *kind.Kind, previous map[string]any) kind.Object {
	root := getKindSchema(k).root.object
	o := kind.Object{Content: previous}
	if previous == nil || rapid.IntRange(0, 5).Draw(t, "reset") == 5 {
		o = k.Strategy.EmptyObject()
	}
	o = o.ShallowCopy()
	o.SetMeta("name", "a")
	for range rapid.IntRange(0, 2).Draw(t, "edits") {
		top := rapid.SampledFrom([]string{"spec", "spec", "status", "metadata"}).Draw(t, "top")
		names := []string{"labels", "finalizers"}
		if top != "metadata" {
			names = slices.Sorted(maps.Keys(root.fields[top].object.fields))
		}
		name := rapid.SampledFrom(names).Draw(t, "field")
		value := drawValue(t, root.fields[top].object.fields[name].schemaNode, 2)
		if top == "metadata" && bytes.Contains(jsonvalue.Encode(value), []byte("null")) {
			value = nil // Decoding removes nulls from metadata.
		}
		jsonvalue.Set(o.Content, value, top, name)
	}
	return o
}

func TestFastPathMatchesUpstream(t *testing.T) {
	if !fastpath.Enabled() {
		t.Skip("the fast paths are disabled")
	}
	var crd apiextensionsv1.CustomResourceDefinition
	require.NoError(t, yaml.UnmarshalStrict([]byte(crdWithAllMergeTypes), &crd))
	kinds, err := custom.NewKinds(&crd)
	require.NoError(t, err)
	k, fastPathCounts := kinds[0], map[bool]int{}
	require.NoError(t, k.Strategy.Compile())

	rapidtest.Check(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			live, configs := k.Strategy.EmptyObject(), map[string]map[string]any{}
			for range 20 {
				time.Sleep(time.Duration(rapid.IntRange(0, 1).Draw(t, "seconds")) * time.Second)
				w := Writer{Kind: k, Manager: rapid.SampledFrom([]string{"one", "two"}).Draw(t, "manager"), Subresource: rapid.SampledFrom([]string{"", "", "status"}).Draw(t, "subresource")}
				var actual, expected kind.Object
				var handled bool
				before, applying := string(jsonvalue.Encode(live.Content)), rapid.Bool().Draw(t, "apply")
				if applying {
					config, force := drawObject(t, k, configs[w.Manager+w.Subresource]).Content, rapid.Bool().Draw(t, "force")
					configs[w.Manager+w.Subresource] = config
					actual.Content, handled = w.applyFast(live, config, force)
					if expected.Content, err = w.applyUpstream(live, config, force); err != nil {
						require.False(t, handled, "upstream rejects the apply: %v", err)
						continue
					}
				} else {
					actual = drawObject(t, k, live.Content)
					expected = actual.ShallowCopy()
					handled = w.updateFast(live, actual)
					w.updateUpstream(live, expected)
				}
				require.JSONEq(t, before, string(jsonvalue.Encode(live.Content)))
				if len(k.Strategy.Validate(&kind.Write{New: expected})) > 0 {
					continue // An invalid object is never stored.
				}
				if handled {
					fastPathCounts[applying]++
					require.JSONEq(t, string(jsonvalue.Encode(expected.Content)), string(jsonvalue.Encode(actual.Content)), "live: %s", before)
				}
				live = expected
				live.SetMeta("uid", "1")
			}
		})
	})
	assert.Greater(t, fastPathCounts[true], 100, "applies that were handled by the fast path")
	assert.Greater(t, fastPathCounts[false], 100, "updates that were handled by the fast path")
}
