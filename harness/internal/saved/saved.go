// Package saved reads and writes counterexamples as YAML files that users can edit and commit.
package saved

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	kjson "sigs.k8s.io/json"

	"github.com/levelcheck/levelcheck/harness/internal/yamlfile"
	"github.com/levelcheck/levelcheck/harness/schedule"
	"github.com/levelcheck/levelcheck/internal/manifest"
)

// maxFormat is the latest format version. Every later release must read all versions up to it.
const maxFormat = 2

// getMinFormat returns the lowest format version that can represent s, so that older releases can read the
// file if possible. Format 2 adds child.includeUnwatched, child.field and the action disrupt.
func getMinFormat(s schedule.Schedule) int {
	if slices.ContainsFunc(s.Actions, func(action schedule.Action) bool {
		return action.Do == schedule.Disrupt || action.Child != nil && (action.Child.IncludeUnwatched || action.Child.Field != "")
	}) {
		return 2
	}
	return 1
}

// File is one counterexample.
type File struct {
	// Property is the name of the property that failed when the file was saved.
	Property string `json:"property"`
	// AttemptCount is the number of replays that must pass. It is 0 if the failure is deterministic.
	AttemptCount int               `json:"tries,omitempty"`
	Schedule     schedule.Schedule `json:"schedule"`
	// SkippedActionIDs lists the IDs of the actions that had no effect in the failing run.
	SkippedActionIDs []int `json:"skipped,omitempty"`
}

// versionedFile has the format as its last key, so that a truncated file lacks it.
type versionedFile struct {
	File
	Format int `json:"format"`
}

const maxFileSize = 8 << 20

// Decode parses and validates the YAML or JSON of a counterexample.
func Decode(text []byte) (File, error) {
	documents, err := manifest.DecodeDocuments(text)
	if err != nil {
		return File{}, err
	}
	if len(documents) != 1 {
		return File{}, fmt.Errorf("found %d documents; expected one counterexample in each file", len(documents))
	}
	data := documents[0]
	var version struct {
		Format int `json:"format"`
	}
	switch err := kjson.UnmarshalCaseSensitivePreserveInts(data, &version); {
	case err != nil:
		return File{}, fmt.Errorf("expected a map with an integer format: %w", err)
	case version.Format < 1:
		return File{}, errors.New(`format is missing or below 1, so the file may be truncated; expected a last line such as "format: 1"`)
	case version.Format > maxFormat:
		return File{}, fmt.Errorf("format is %d, and this release reads formats up to %d; upgrade levelcheck", version.Format, maxFormat)
	}
	var decoded versionedFile
	unknown, err := kjson.UnmarshalStrict(data, &decoded)
	if err := errors.Join(append(unknown, err)...); err != nil {
		return File{}, err
	}
	return decoded.File, validateFile(decoded.File)
}

// List returns the paths of the YAML and JSON files in directory. A missing directory is not an error.
func List(directory string) (paths []string, err error) {
	entries, err := os.ReadDir(directory)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		if !entry.IsDir() && manifest.IsDataFileName(entry.Name()) {
			paths = append(paths, filepath.Join(directory, entry.Name()))
		}
	}
	return paths, err
}

// Load reads and validates the counterexample at path.
func Load(path string) (File, error) {
	text, err := manifest.ReadFile(path, maxFileSize)
	var file File
	if err == nil {
		file, err = Decode(text)
	}
	if err != nil {
		return File{}, WrapError(path, err)
	}
	return file, nil
}

// WrapError adds the path of a counterexample to err.
func WrapError(path string, err error) error {
	return fmt.Errorf("the saved counterexample %s cannot be used: %w", path, err)
}

// Save atomically writes file to directory as name.yaml, and returns its path. If a different counterexample
// has that name, the name gets a numeric suffix.
func Save(directory, name string, file File) (string, error) {
	text, err := Encode(file)
	if err != nil {
		return "", err
	}
	for suffix := 1; ; suffix++ {
		path := filepath.Join(directory, name+".yaml")
		if suffix > 1 {
			path = filepath.Join(directory, fmt.Sprintf("%s-%d.yaml", name, suffix))
		}
		if err := yamlfile.Create(path, text); err == nil {
			return path, nil
		} else if !errors.Is(err, fs.ErrExist) {
			return "", err
		}
		if existing, err := Load(path); err == nil {
			if existingText, _ := Encode(existing); bytes.Equal(existingText, text) {
				return path, nil
			}
		}
	}
}
