// Package clusterstate reads and writes the quiescent cluster state of a release, as a YAML file that users commit.
package clusterstate

import (
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	kjson "sigs.k8s.io/json"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/harness/internal/yamlfile"
	"github.com/levelcheck/levelcheck/internal/jsonvalue"
	"github.com/levelcheck/levelcheck/internal/manifest"
	"github.com/levelcheck/levelcheck/models/api"
)

const (
	// maxFormat is the latest format version. Every later release must read all versions up to it.
	maxFormat   = 1
	maxFileSize = 32 << 20
)

var layout = yamlfile.Layout{
	Header:        "# A cluster state from levelcheck. Commit it: every run of the test starts the operator on it.\n",
	FlowStyleKeys: []string{"fieldsV1"},
}

// State is a cluster in which a release has installed the samples.
type State struct {
	// Epoch is the sim.Runner.Epoch of the install, and Elapsed its virtual duration.
	Epoch   metav1.Time     `json:"epoch"`
	Elapsed metav1.Duration `json:"elapsed"`
	// Fixtures and Samples are the user's objects as they were sent.
	Fixtures []api.Object `json:"fixtures,omitempty"`
	Samples  []api.Object `json:"samples"`
	// Objects lists the stored objects in order of creation.
	Objects []Entry `json:"objects"`
}

// Entry is a stored object, with the facts about its creation from which finding IDs are derived.
type Entry struct {
	Creator history.Role `json:"creator"`
	// CreatedFor is the UID of the object that the creator was reconciling, or "".
	CreatedFor types.UID  `json:"createdFor,omitempty"`
	Object     api.Object `json:"object"`
}

// ListObjects returns the object of each entry.
func (s *State) ListObjects() (objects []api.Object) {
	for _, entry := range s.Objects {
		objects = append(objects, entry.Object)
	}
	return objects
}

// WithObjects returns a copy of s in which objects, which is parallel to s.Objects, replaces the stored objects.
func (s *State) WithObjects(objects []api.Object) *State {
	copied := *s
	copied.Objects = slices.Clone(s.Objects)
	for i, object := range objects {
		copied.Objects[i].Object = object
	}
	return &copied
}

// versionedState has the format as its last key, so that a truncated file lacks it.
type versionedState struct {
	State
	Format int `json:"format"`
}

func encode(state *State) ([]byte, error) { return layout.Encode(versionedState{*state, maxFormat}) }

// decode parses and validates the YAML or JSON of a state.
func decode(text []byte) (*State, error) {
	documents, err := manifest.DecodeDocuments(text)
	if err != nil {
		return nil, err
	}
	if len(documents) != 1 {
		return nil, fmt.Errorf("found %d documents; expected one cluster state in each file", len(documents))
	}
	var fields map[string]any
	err = kjson.UnmarshalCaseSensitivePreserveInts(documents[0], &fields)
	switch format := jsonvalue.Get[int64](fields, "format"); {
	case err != nil:
		return nil, errors.New("expected a map with the keys objects, samples and format, and numbers that are in range")
	case fields["schedule"] != nil:
		return nil, errors.New("it is a counterexample; move it to the test's directory under testdata/levelcheck")
	case format < 1:
		return nil, errors.New(`format is not an integer >= 1, so the file may be truncated; expected a last line such as "format: 1"`)
	case format > maxFormat:
		return nil, fmt.Errorf("format is %d, and this release reads formats up to %d; upgrade levelcheck", format, maxFormat)
	}
	if err := validateIdentities(fields); err != nil {
		return nil, err
	}
	var file versionedState
	unknown, err := kjson.UnmarshalStrict(documents[0], &file)
	if err := errors.Join(append(unknown, err)...); err != nil {
		return nil, err
	}
	return &file.State, file.validate()
}

// Load reads and validates the state at path.
func Load(path string) (*State, error) {
	text, err := manifest.ReadFile(path, maxFileSize)
	if err != nil {
		return nil, err
	}
	return decode(text)
}

// Save atomically writes state, which must be redacted, to path. If path exists, the error is fs.ErrExist.
func Save(path string, state *State) error {
	text, err := encode(state)
	if err != nil {
		return err
	}
	if len(text) > maxFileSize {
		return fmt.Errorf("the state is larger than the limit of %d MiB; use samples that request fewer objects", maxFileSize>>20)
	}
	if _, err := decode(text); err != nil {
		return err
	}
	return yamlfile.Create(path, text)
}
