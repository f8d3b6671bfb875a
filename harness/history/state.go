package history

import (
	"maps"
	"slices"

	"github.com/levelcheck/levelcheck/models/api"
)

// State holds the objects that were written during a run and still exist.
type State map[api.Key]api.Object

// Apply updates the state with c.
func (s State) Apply(c api.Change) {
	if c.After == nil {
		delete(s, c.Key)
	} else {
		s[c.Key] = c.After
	}
}

// ListKeys returns the sorted keys.
func (s State) ListKeys() []api.Key {
	return slices.SortedFunc(maps.Keys(s), api.Key.Compare)
}
