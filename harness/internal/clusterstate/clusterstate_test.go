package clusterstate

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/levelcheck/levelcheck/internal/jsonvalue"
)

const frozenPath = "../../../testdata/frozen/state-format-1/secrets.yaml"

const validText = `elapsed: 1h0m0s
epoch: "2027-01-08T02:23:00Z"
objects:
- creator: user
  object: {apiVersion: v1, kind: ConfigMap, metadata: {name: a, resourceVersion: "7", uid: u1}, data: {a: "on", b: "1e3", "<<": "x\ny "}}
samples:
- {apiVersion: v1, kind: ConfigMap, metadata: {name: a}}
format: 1
`

func TestSaveRoundTripsAndNeverOverwrites(t *testing.T) {
	expected, err := Load(frozenPath)
	require.NoError(t, err)
	other, err := decode([]byte(validText))
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "states", "v1.yaml")
	require.NoError(t, Save(path, expected))
	require.ErrorIs(t, Save(path, other), fs.ErrExist)
	actual, err := Load(path)
	require.NoError(t, err)
	assert.Equal(t, expected, actual)
	entries, err := os.ReadDir(filepath.Dir(path))
	require.NoError(t, err)
	assert.Len(t, entries, 1, "expected no temporary file")
}

func TestDecodeAcceptsBOMAndCRLF(t *testing.T) {
	expected, err := Load(frozenPath)
	require.NoError(t, err)
	text, err := os.ReadFile(frozenPath)
	require.NoError(t, err)
	actual, err := decode([]byte("\ufeff" + strings.ReplaceAll(string(text), "\n", "\r\n")))
	require.NoError(t, err)
	assert.Equal(t, expected, actual)
}

func TestDecodeRejectsEveryTruncation(t *testing.T) {
	for length := range len(validText) - 1 {
		_, err := decode([]byte(validText[:length]))
		assert.Error(t, err, "length %d", length)
	}
}

func TestDecodeDescribesDamage(t *testing.T) {
	for _, testCase := range []struct{ old, replacement, expected string }{
		{"format: 1", "format: 2", "upgrade levelcheck"},
		{"format: 1", "format: one", "may be truncated"},
		{"format: 1", "schedule: {}\nformat: 1", "it is a counterexample"},
		{"format: 1", "format: 1\n---\na: b", "found 2 documents"},
		{"elapsed: 1h0m0s", "elapsd: 1h", `unknown field "elapsd"`},
		{"1h0m0s", "-1h", "elapsed is -1h0m0s"},
		{"2027", "9027", "epoch is in the year 9027"},
		{"creator: user", "creator: FAULT", `objects[0].creator is "FAULT"`},
		{", uid: u1", "", "objects[0].object.metadata.uid is missing"},
		{"samples:", "samples:\n- null", "samples[0].apiVersion is missing"},
		{"samples:", "fixtures:", "samples or objects is empty"},
		{"samples:", "- {creator: user, object: {apiVersion: v1, kind: Pod, metadata: {name: b, resourceVersion: '8', uid: u1}}}\nsamples:", "objects[1] has the name or the UID of objects[0]"},
	} {
		_, err := decode([]byte(strings.Replace(validText, testCase.old, testCase.replacement, 1)))
		assert.ErrorContains(t, err, testCase.expected)
	}
}

func TestLoadRejectsOversizedFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "v1.yaml")
	require.NoError(t, os.WriteFile(path, nil, 0o644))
	require.NoError(t, os.Truncate(path, maxFileSize+1))
	_, err := Load(path)
	assert.ErrorContains(t, err, "larger than the limit")
}

// FuzzDecode checks that decode never panics, and that what it accepts survives encoding.
func FuzzDecode(f *testing.F) {
	f.Add([]byte(validText))
	f.Fuzz(func(t *testing.T, text []byte) {
		expected, err := decode(text)
		if err != nil {
			return
		}
		encoded, err := encode(expected)
		require.NoError(t, err)
		actual, err := decode(encoded)
		require.NoError(t, err)
		assert.JSONEq(t, string(jsonvalue.Marshal(expected)), string(jsonvalue.Marshal(actual)))
	})
}
