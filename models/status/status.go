// Package status is the sequential specification of writes to one object's status and finalizers, for
// linearizability checking: each write applies its Intent atomically, and changes no other field.
package status

import (
	"maps"
	"strings"

	"github.com/anishathalye/porcupine"

	"github.com/levelcheck/levelcheck/harness/history"
)

// Intent lists the fields that a writer changed relative to the version that it read. It is empty for a read.
type Intent []history.Difference

// Apply returns a copy of f with the intent applied.
func (i Intent) Apply(f history.Fields) history.Fields {
	next := maps.Clone(f)
	for _, d := range i {
		if next[d.Path] = d.New; d.New == nil {
			delete(next, d.Path)
		}
	}
	return next
}

// NewModel returns the model of an object with the fields initial. An operation's input is an Intent, and its
// output is the stored history.Fields.
func NewModel(initial history.Fields) porcupine.Model {
	toFields := func(v any) history.Fields {
		f, _ := v.(history.Fields)
		return f
	}
	return porcupine.Model{
		Init: func() any { return initial },
		Step: func(state, input, output any) (bool, any) {
			intent, _ := input.(Intent)
			next := intent.Apply(toFields(state))
			return maps.Equal(next, toFields(output)), next
		},
		Equal: func(a, b any) bool { return maps.Equal(toFields(a), toFields(b)) },
		DescribeOperation: func(input, _ any) string {
			if intent, _ := input.(Intent); len(intent) > 0 {
				return formatDifferences(intent)
			}
			return "no change"
		},
		DescribeState: func(state any) string { return formatDifferences(history.Fields{}.Diff(toFields(state))) },
	}
}

func formatDifferences(differences []history.Difference) string {
	parts := make([]string, len(differences))
	for i, d := range differences {
		parts[i] = d.String()
	}
	return strings.Join(parts, ", ")
}
