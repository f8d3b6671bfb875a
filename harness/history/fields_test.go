package history_test

import (
	"maps"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"pgregory.net/rapid"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/internal/rapidtest"
)

type object = map[string]any

func fieldsOf(content object) history.Fields {
	return history.FlattenObject(&unstructured.Unstructured{Object: content})
}

func TestFlattenObject(t *testing.T) {
	assert.Empty(t, history.FlattenObject(nil))
	assert.Equal(t, history.Fields{
		"metadata.finalizers[f]":          history.Present,
		"spec.args[v]":                    history.Present,
		"spec.args[v]#2":                  history.Present,
		"spec.replicas":                   int64(0),
		"status.conditions[Ready].type":   "Ready",
		"status.conditions[Ready].status": "True",
		`status.log[{"at":"<time>"}]`:     history.Present,
	}, fieldsOf(object{
		"kind":     "Widget",
		"metadata": object{"uid": "u", "resourceVersion": "7", "finalizers": []any{"f"}},
		"spec":     object{"args": []any{"v", "v"}, "replicas": int64(0), "unset": nil},
		"status": object{
			"conditions": []any{object{"type": "Ready", "status": "True"}},
			"log":        []any{object{"at": "2000-01-01T00:00:00Z"}},
		},
	}))
}

var (
	word  = rapid.SampledFrom([]string{"p", "q", "r"})
	items = rapid.SliceOfN(rapid.OneOf(word.AsAny(), rapid.Custom(func(t *rapid.T) any {
		return object{"name": word.Draw(t, "name"), "size": rapid.Int64Range(0, 2).Draw(t, "size")}
	})), 0, 4)
)

func TestFieldsIgnoreOrder(t *testing.T) {
	rapidtest.Check(t, func(t *rapid.T) {
		list := items.Draw(t, "list")
		assert.Equal(t, fieldsOf(object{"list": list}), fieldsOf(object{"list": rapid.Permutation(list).Draw(t, "shuffled")}))
	})
}

func TestFieldsDistinguishListLengths(t *testing.T) {
	rapidtest.Check(t, func(t *rapid.T) {
		list, more := items.Draw(t, "list"), items.Draw(t, "more")
		diff := fieldsOf(object{"list": list}).Diff(fieldsOf(object{"list": append(more, list...)}))
		assert.Equal(t, len(more) == 0, len(diff) == 0)
	})
}

func TestApplyingDiffYieldsTarget(t *testing.T) {
	rapidtest.Check(t, func(t *rapid.T) {
		from, to := fieldsOf(object{"list": items.Draw(t, "from")}), fieldsOf(object{"list": items.Draw(t, "to")})
		actual := maps.Clone(from)
		for _, d := range from.Diff(to) {
			assert.Equal(t, from[d.Path], d.Old)
			assert.NotEqual(t, d.Old, d.New)
			if actual[d.Path] = d.New; d.New == nil {
				delete(actual, d.Path)
			}
		}
		assert.Equal(t, to, actual)
	})
}

func TestMaskTimestamps(t *testing.T) {
	for value, expected := range map[any]any{
		"since 2000-01-01T00:00:00.5+02:00.": "since <time>.",
		"2000-01-01 00:00:00 +0000 UTC":      "<time>",
		"2000-01-01 is only a date":          "2000-01-01 is only a date",
		int64(2000):                          int64(2000),
	} {
		assert.Equal(t, expected, history.MaskTimestamps(value))
	}
}

func TestMaskTimestampsReplacesEachMatchOfThePattern(t *testing.T) {
	pattern := regexp.MustCompile(`\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d| [+-]\d{4} \w+)?`)
	part := rapid.SampledFrom([]string{"2000-01-01T09:00:00", "2000-01-01 09:00:00", "09:00:00", "Z", ".5", "+01:00", " +0000 UTC", ":", "1", "é "})
	rapidtest.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(part).Draw(t, "parts"), "")
		assert.Equal(t, pattern.ReplaceAllLiteralString(text, "<time>"), history.MaskTimestamps(text))
	})
}
