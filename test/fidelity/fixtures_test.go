package fidelity

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

type object = map[string]any

// kindFixture is the test data from which requests for one kind are generated. Each edit is a JSON merge patch
// of Base, and may produce an invalid object.
type kindFixture struct {
	Kind     string
	Versions []string
	Base     object
	Edits    []object
	// Status holds merge patches of the status.
	Status []any
	// Fields holds field selectors.
	Fields []string
	// PodSpec is the field path of the kind's Pod spec, if it has one.
	PodSpec []string
	Scale   bool
	// Unvalidated is set if the model validates only the metadata of this kind.
	Unvalidated bool

	metadata, podEdits []object
}

func readYAML[T any](t *testing.T, pattern string) (all []T) {
	files, err := filepath.Glob(filepath.Join("testdata", pattern))
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		var v T
		require.NoError(t, yaml.UnmarshalStrict(text, &v), file)
		all = append(all, v)
	}
	return all
}

func readKindFixtures(t *testing.T) []*kindFixture {
	fixtures := slices.Concat(readYAML[[]*kindFixture](t, "kinds/*.yaml")...)
	metadata, podSpecs := readYAML[[]object](t, "metadata.yaml")[0], readYAML[[]object](t, "podspec.yaml")[0]
	for _, s := range fixtures {
		s.metadata = metadata
		if s.PodSpec == nil {
			continue
		}
		for _, edit := range podSpecs {
			for _, name := range slices.Backward(s.PodSpec) {
				edit = object{name: edit}
			}
			s.podEdits = append(s.podEdits, edit)
		}
	}
	return fixtures
}

// must panics on err. Use it only for errors that mean invalid test data.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func encodeJSON(v any) []byte { return must(json.Marshal(v)) }

func decodeJSON(data []byte) (o object) {
	err := json.Unmarshal(data, &o)
	return must(o, err)
}

func applyMergePatches(document []byte, edits ...object) []byte {
	for _, edit := range edits {
		document = must(jsonpatch.MergePatch(document, encodeJSON(edit)))
	}
	return document
}
