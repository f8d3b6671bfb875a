package saved

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/levelcheck/levelcheck/faults"
	"github.com/levelcheck/levelcheck/harness/schedule"
	"github.com/levelcheck/levelcheck/internal/rapidtest"
)

type fields = map[string]any

// readFrozenFile returns a file that the first release wrote. Never edit it: users have committed such files.
func readFrozenFile(t testing.TB) string {
	text, err := os.ReadFile("testdata/format-1.yaml")
	require.NoError(t, err)
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

func newFrozenValue() File {
	a := schedule.Target{APIVersion: "corpus.levelcheck.test/v1", Kind: "Widget", Namespace: "default", Name: "a"}
	return File{Property: "no-excess", AttemptCount: 20, SkippedActionIDs: []int{3}, Schedule: schedule.Schedule{
		Seed: 1042,
		Actions: []schedule.Action{
			{ID: 1, Do: schedule.Create, Target: a, Body: fields{"spec": fields{"color": "red", "replicas": int64(1)}}},
			{ID: 2, Do: schedule.Edit, Target: a, Body: fields{"spec": fields{"color": nil, "note": "((secret default/db/password base64))"}}, AfterWriteCount: new(0)},
			{ID: 3, Do: schedule.Drift, Target: a, Child: &schedule.Child{Kind: "ConfigMap", Name: "a-0", Index: 1}},
			{ID: 4, Do: schedule.Delete, Target: a, Propagation: "Foreground"},
		},
		Faults: []schedule.Fault{
			{Kind: "stale-cache", At: schedule.Trigger{Action: 1}, Of: "ConfigMap", For: schedule.NewFaultDuration(1, 2*time.Second)},
			{Kind: "api-error", Mode: "409", At: schedule.Trigger{Action: 2, Operator: "second", Verb: "update", Kind: "Widget", Subresource: "status", Owner: "a", Skip: 1}},
		},
		Yields: []schedule.Yield{{At: schedule.Trigger{Action: 1, Verb: "create", Kind: "ConfigMap"}, Steps: 3}},
	}}
}

func TestDecodeReadsFormatOne(t *testing.T) {
	for name, text := range map[string]string{
		"as written":       readFrozenFile(t),
		"CRLF":             strings.ReplaceAll(readFrozenFile(t), "\n", "\r\n"),
		"byte order mark":  "\ufeff" + readFrozenFile(t),
		"no last newline":  strings.TrimSpace(readFrozenFile(t)),
		"format first":     "format: 1\n" + strings.TrimSuffix(readFrozenFile(t), "format: 1\n"),
		"document markers": "---\n" + readFrozenFile(t) + "...\n",
	} {
		f, err := Decode([]byte(text))
		require.NoError(t, err, name)
		assert.Equal(t, newFrozenValue(), f, name)
	}
}

func TestEncodeMatchesFrozenFile(t *testing.T) {
	text, err := Encode(newFrozenValue())
	require.NoError(t, err)
	assert.Equal(t, readFrozenFile(t), string(text))
}

func TestIncludeUnwatchedIsSavedAsFormatTwo(t *testing.T) {
	file := newFrozenValue()
	file.Schedule.Actions[2].Child.IncludeUnwatched = true
	text, err := Encode(file)
	require.NoError(t, err)
	assert.True(t, strings.HasSuffix(string(text), "\nformat: 2\n"), string(text))
	requireRoundTrip(t, file)
}

func TestDecodeRejectsEveryTruncation(t *testing.T) {
	text := strings.TrimSpace(readFrozenFile(t))
	for length := range len(text) {
		_, err := Decode([]byte(text[:length]))
		require.Error(t, err, "truncated after %q", text[:length])
	}
}

func TestLoadErrorNamesFileAndCause(t *testing.T) {
	for _, testCase := range []struct{ old, new, expected string }{
		{"format: 1", "format: 3\nnewKey: true", "upgrade levelcheck"},
		{"format: 1", "", "may be truncated"},
		{"format: 1", `format: "1"`, "expected a map with an integer format"},
		{"property: no-excess", "", "property is missing"},
		{"tries: 20", "tries: 99999", "tries is 99999"},
		{"  faults:", "  fault:", `unknown field "schedule.fault"`},
		{"seed: 1042", "seed: 1\n  seed: 2", `"seed" is already defined`},
		{"format: 1", "format: 1\n---\nformat: 1", "found 2 documents"},
		{"seed: 1042", "seed: many", "schedule.seed"},
		{"  yields:", "<<<<<<< HEAD\n  yields:", "line"},
		{"do: edit", "do: change", `schedule.actions[1]: do is "change"`},
		{"id: 2", "id: 1", "id is 1; expected a unique value"},
		{"Foreground", "Soon", `propagation is "Soon"`},
		{"rush: 0", "rush: -1", "rush is -1"},
		{"{action: 1}", "{action: 9}", "schedule.faults[0]: at.action is 9"},
		{"verb: update", "verb: put", `at.verb is "put"`},
		{`"2s"`, `"soon"`, `invalid duration "soon"`},
		{"steps: 3", "steps: 0", "schedule.yields[0]"},
	} {
		path := filepath.Join(t.TempDir(), "x.yaml")
		require.NoError(t, os.WriteFile(path, []byte(strings.Replace(readFrozenFile(t), testCase.old, testCase.new, 1)), 0o600))
		_, err := Load(path)
		require.ErrorContains(t, err, testCase.expected)
		require.ErrorContains(t, err, path)
	}
}

func TestLoadRejectsOversizedFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "x.yaml")
	require.NoError(t, os.WriteFile(path, make([]byte, maxFileSize+1), 0o600))
	_, err := Load(path)
	require.ErrorContains(t, err, "larger than")
}

func TestCheckFaults(t *testing.T) {
	s, operatorNames := newFrozenValue().Schedule, []string{"", "second"}
	require.NoError(t, CheckFaults(s, faults.Default(), operatorNames))
	require.ErrorContains(t, CheckFaults(s, []faults.Kind{faults.StaleCache}, operatorNames), `faults[1]: kind is "api-error"`)
	require.ErrorContains(t, CheckFaults(s, faults.Default(), operatorNames[:1]), `at.operator is "second"`)
	s.Faults[1].Mode = "418"
	require.ErrorContains(t, CheckFaults(s, faults.Default(), operatorNames), `mode is "418"`)
	for kind, expected := range map[string]string{"rewind": "mode is missing", "stale-cache": "of is missing", "pause": "at.verb is missing"} {
		s.Faults = []schedule.Fault{{Kind: kind}}
		require.ErrorContains(t, CheckFaults(s, append(faults.Default(), faults.Rewind), operatorNames), expected)
	}
}

func TestSaveNeverOverwrites(t *testing.T) {
	directory := t.TempDir()
	corruptPath := filepath.Join(directory, "x.yaml")
	require.NoError(t, os.WriteFile(corruptPath, []byte("half edited"), 0o600))

	// Each file is saved twice concurrently, and no reader may observe a partial file.
	const distinctCount = 8
	paths, errs := make([]string, 2*distinctCount), make([]error, 2*distinctCount)
	var group sync.WaitGroup
	for i := range paths {
		group.Go(func() {
			f := newFrozenValue()
			f.Schedule.Seed = uint32(i % distinctCount)
			paths[i], errs[i] = Save(directory, "x", f)
			listed, err := List(directory)
			errs[i] = errors.Join(errs[i], err)
			for _, path := range listed {
				_, err := Load(path)
				assert.Equal(t, path == corruptPath, err != nil, path)
			}
		})
	}
	group.Wait()
	require.NoError(t, errors.Join(errs...))

	assert.Equal(t, paths[:distinctCount], paths[distinctCount:])
	for i, path := range paths[:distinctCount] {
		f, err := Load(path)
		require.NoError(t, err)
		assert.EqualValues(t, i, f.Schedule.Seed)
	}
	entries, err := os.ReadDir(directory)
	require.NoError(t, err)
	assert.Len(t, entries, distinctCount+1, "a temporary file remains")
	text, err := os.ReadFile(corruptPath)
	require.NoError(t, err)
	assert.Equal(t, "half edited", string(text))
}

func TestList(t *testing.T) {
	directory := filepath.Join(t.TempDir(), "[a]")
	paths, err := List(directory)
	require.NoError(t, err)
	assert.Empty(t, paths)

	require.NoError(t, os.MkdirAll(filepath.Join(directory, "subtest.yaml"), 0o700))
	for _, name := range []string{"a.yaml", "b.yml", "c.JSON", "._a.yaml", "README.md"} {
		require.NoError(t, os.WriteFile(filepath.Join(directory, name), nil, 0o600))
	}
	paths, err = List(directory)
	require.NoError(t, err)
	assert.Equal(t, []string{filepath.Join(directory, "a.yaml"), filepath.Join(directory, "b.yml"), filepath.Join(directory, "c.JSON")}, paths)
}

var stringGenerator = rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{
	"yes", "No", "y", "~", "null", "1e3", "0x1F", "1_000", "1:30", "2001-01-01", ".inf", "<<", "=", "a: b", "#", "- a", " a\n\tb\n", "\u2028", "\ufeff", "body", "at",
	strings.Repeat("long key ", 200),
}))

func newValueGenerator(depth int) *rapid.Generator[any] {
	generators := []*rapid.Generator[any]{stringGenerator.AsAny(), rapid.Int64().AsAny(), rapid.Bool().AsAny(), rapid.Just[any](nil), rapid.Float64Range(-1e15, 1e15).AsAny()}
	if depth > 0 {
		generators = append(generators, rapid.SliceOfN(newValueGenerator(depth-1), 0, 3).AsAny(), rapid.MapOfN(stringGenerator, newValueGenerator(depth-1), 0, 3).AsAny())
	}
	return rapid.OneOf(generators...)
}

func TestRoundTrip(t *testing.T) {
	rapidtest.Check(t, func(t *rapid.T) {
		f := newFrozenValue()
		f.Schedule.Seed = rapid.Uint32().Draw(t, "seed")
		f.Schedule.Actions[0].Body = rapid.MapOfN(stringGenerator, newValueGenerator(2), 0, 4).Draw(t, "body")
		f.Schedule.Actions[0].Target.Name = "a" + stringGenerator.Draw(t, "name")
		requireRoundTrip(t, f)
	})
}

// requireRoundTrip compares the files in JSON, the form in which the API server receives bodies.
func requireRoundTrip(t require.TestingT, f File) {
	text, err := Encode(f)
	require.NoError(t, err)
	decoded, err := Decode(text)
	require.NoError(t, err, string(text))
	expected, _ := json.Marshal(f)
	actual, _ := json.Marshal(decoded)
	require.JSONEq(t, string(expected), string(actual), string(text))
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte(readFrozenFile(f)))
	f.Add(fmt.Appendf(nil, "{format: %d, property: p, schedule: {actions: []}}", maxFormat))
	f.Fuzz(func(t *testing.T, text []byte) {
		if file, err := Decode(text); err == nil {
			requireRoundTrip(t, file)
		}
	})
}
