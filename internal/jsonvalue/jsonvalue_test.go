package jsonvalue

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	kjson "sigs.k8s.io/json"
)

func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		`{}`, ` {"a": [1, -0, 2.5, 1e3, 1e400, 9223372036854775808, true, null], "b": {"c": ""}} `, `{"a":1,"a":2}`, `{"a":01}`, `{"a":1,}`,
		`{"a":"\u00e9\n\/\ud83d\ude00\u0001"}`, "{\"a\":\"\xff\"}", `{"a":"\u+123"}`, `{"a":[1,2.5,1e3]}`, `null`, `[]`, `{}x`, "{}\x00", `{"a":"\`,
	} {
		f.Add([]byte(seed))
	}
	f.Add([]byte(`{"x":{"a":1,"a":1},"metadata":{"c":["d"]}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		var expected map[string]any
		expectedStrict, expectedErr := kjson.UnmarshalStrict(data, &expected)
		actual, strict, err := ParseObject(data)
		require.Equal(t, expectedErr, err)
		require.Len(t, strict, len(expectedStrict))
		if err != nil {
			return
		}
		require.True(t, Equal(actual, expected), "actual %#v, expected %#v", actual, expected)
		reparsed, _, err := ParseObject(Encode(actual))
		require.NoError(t, err)
		require.True(t, Equal(reparsed, actual))
		require.GreaterOrEqual(t, ComputeSizeBound(actual, "\xff"), len(Encode(actual)))
	})
}

func TestMergeMatchesUpstreamAndDoesNotModifyTarget(t *testing.T) {
	const target = `{"a":{"b":1,"c":[1]},"d":"e"}`
	for _, patch := range []string{`{}`, `{"a":null}`, `{"a":{"b":null,"f":{"g":null}}}`, `{"d":{"h":1}}`, `{"a":{"c":[{"i":null},null]}}`} {
		var before, changes map[string]any
		require.NoError(t, json.Unmarshal([]byte(target), &before))
		require.NoError(t, json.Unmarshal([]byte(patch), &changes))
		expected, err := jsonpatch.MergePatch([]byte(target), []byte(patch))
		require.NoError(t, err)
		assert.JSONEq(t, string(expected), string(Encode(Merge(before, changes))), patch)
		assert.JSONEq(t, target, string(Encode(before)))
	}
}

func TestParseConvertsWholeNumbersToInt64(t *testing.T) {
	for text, expected := range map[string]any{
		`7`: int64(7), `1e3`: int64(1000), `2.5`: 2.5, `null`: nil,
		`[2.0,{"a":-1}]`:         []any{int64(2), map[string]any{"a": int64(-1)}},
		`[9007199254740993,1.0]`: []any{int64(9007199254740993), int64(1)},
		`9223372036854775808`:    9223372036854775808.0,
	} {
		actual, err := Parse([]byte(text))
		require.NoError(t, err)
		assert.Equal(t, expected, actual, text)
	}
}

func TestEncodeSortsKeysAndDoesNotEscapeHTML(t *testing.T) {
	text := string(Encode(map[string]any{"b": "<&>", "a": []any(nil), "c": int64(1)}))
	assert.Equal(t, `{"a":[],"b":"<&>","c":1}`, text) //nolint:testifylint // the exact bytes are under test
}
