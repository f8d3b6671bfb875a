package clusterstate

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/internal/jsonvalue"
	"github.com/levelcheck/levelcheck/models/api"
)

// The virtual clock starts in minYear, and overflows in 2262.
const minYear, maxYear, maxElapsed = 2000, 2200, 365 * 24 * time.Hour

var creators = []history.Role{history.User, history.Operator, history.BuiltIn, history.Harness}

// validateIdentities checks that every object in the decoded file has the fields that identify it. It precedes
// typed decoding, whose errors quote the whole object.
func validateIdentities(file map[string]any) error {
	for _, list := range []string{"fixtures", "samples", "objects"} {
		paths := []string{"apiVersion", "kind", "metadata.name"}
		if list == "objects" {
			paths = []string{"object.apiVersion", "object.kind", "object.metadata.name", "object.metadata.uid", "object.metadata.resourceVersion"}
		}
		for i, item := range jsonvalue.Get[[]any](file, list) {
			for _, path := range paths {
				if jsonvalue.Get[string](item, strings.Split(path, ".")...) == "" {
					return fmt.Errorf("%s[%d].%s is missing; expected a string", list, i, path)
				}
			}
		}
	}
	return nil
}

func (s *State) validate() error {
	switch year := s.Epoch.UTC().Year(); {
	case year < minYear || year > maxYear:
		return fmt.Errorf("epoch is in the year %d; expected a time from %d to %d", year, minYear, maxYear)
	case s.Elapsed.Duration < 0 || s.Elapsed.Duration > maxElapsed:
		return fmt.Errorf("elapsed is %s; expected a duration from 0 to %s", s.Elapsed.Duration, maxElapsed)
	case len(s.Samples) == 0 || len(s.Objects) == 0:
		return errors.New("samples or objects is empty; expected at least one entry in each")
	}
	indexByIdentity := map[any]int{}
	for i, entry := range s.Objects {
		if !slices.Contains(creators, entry.Creator) {
			return fmt.Errorf("objects[%d].creator is %q; expected one of %v", i, entry.Creator, creators)
		}
		for _, identity := range []any{api.KeyOf(entry.Object), entry.Object.GetUID()} {
			if first, exists := indexByIdentity[identity]; exists {
				return fmt.Errorf("objects[%d] has the name or the UID of objects[%d]; remove one", i, first)
			}
			indexByIdentity[identity] = i
		}
	}
	return nil
}
