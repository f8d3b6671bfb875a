package custom

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/levelcheck/levelcheck/models/apiserver/internal/kind"
)

const crdWithAllConstraints = `
metadata: {name: things.example.test}
spec:
  group: example.test
  names: {kind: Thing, plural: things}
  scope: Cluster
  versions:
  - name: v1
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          flag: {type: boolean}
          bounded: {type: integer, minimum: 0, exclusiveMinimum: true, maximum: 2}
          small: {type: integer, format: int32}
          even: {type: integer, multipleOf: 2}
          ratio: {type: number, maximum: 1.5}
          word: {type: string, pattern: "^[ab]*$", minLength: 1, maxLength: 1}
          when: {type: string, format: date-time}
          odd: {type: string, format: int-or-string}
          choice: {type: string, enum: [a], nullable: true}
          maybe: {type: string, nullable: true}
          either: {x-kubernetes-int-or-string: true, anyOf: [{type: integer}, {type: string}], pattern: "^a"}
          some: {type: string, anyOf: [{maxLength: 0}, {pattern: b}]}
          anything: {x-kubernetes-preserve-unknown-fields: true}
          free: {type: object, x-kubernetes-preserve-unknown-fields: true, properties: {a: {type: object, properties: {a: {type: string}}}}}
          bare: {type: object}
          open: {type: object, additionalProperties: true}
          counts: {type: object, maxProperties: 1, additionalProperties: {type: integer, default: 1}}
          needs: {type: object, required: [a], properties: {a: {type: string}, b: {type: integer, default: 1}}}
          list: {type: array, minItems: 1, maxItems: 2, items: {type: string, default: a}}
          loose: {type: array, x-kubernetes-preserve-unknown-fields: true, items: {type: object}}
          set: {type: array, x-kubernetes-list-type: set, items: {type: string}}
          keyed: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [a], items: {type: object, required: [a], properties: {a: {type: string}, b: {type: integer}}}}
          inner: {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}
`

// generateValues returns values of every JSON type, nested up to depth levels.
func generateValues(depth int) []any {
	all := []any{nil, true, int64(0), int64(1), int64(2), int64(3), int64(1) << 40, 0.5, "", "a", "b", "ab", "2020-01-01T00:00:00Z", []any{}, map[string]any{}}
	if depth > 0 {
		for _, v := range generateValues(depth - 1) {
			all = append(all, []any{v}, []any{v, v}, []any{v, "a", "b"}, map[string]any{"a": v}, map[string]any{"a": "a", "b": v}, map[string]any{"c": v})
		}
	}
	return all
}

func TestFastPathAcceptsOnlyWhatUpstreamAccepts(t *testing.T) {
	var crd apiextensionsv1.CustomResourceDefinition
	require.NoError(t, yaml.UnmarshalStrict([]byte(crdWithAllConstraints), &crd))
	kinds, err := NewKinds(&crd)
	require.NoError(t, err)
	r := kinds[0].Strategy.(*strategy)
	require.NoError(t, r.Compile())

	normalizedCount, validByFastPath := 0, 0
	for _, name := range slices.Sorted(maps.Keys(r.schema.Properties)) {
		for _, value := range generateValues(2) {
			content := map[string]any{name: value}
			if r.compiled.isNormalized(content, true) {
				normalizedCount++
				after := runtime.DeepCopyJSON(content)
				pruning.Prune(after, r.schema, true)
				defaulting.PruneNonNullableNullsWithoutDefaults(after, r.schema)
				defaulting.Default(after, r.schema)
				assert.Equal(t, content, after)
			}
			if r.compiled.isValid(content, nil) {
				validByFastPath++
				assert.Empty(t, r.validator.validateSchema(&kind.Write{New: kind.Object{Content: content}}, nil), "%v", content)
			}
		}
	}
	assert.Greater(t, normalizedCount, 1000)
	assert.Greater(t, validByFastPath, 1000)
}
