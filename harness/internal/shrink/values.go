package shrink

import (
	"iter"
	"maps"
	"slices"

	"github.com/levelcheck/levelcheck/harness/schedule"
)

type fields = map[string]any

// simplifyValues yields s with one value in one action's body removed or reduced.
func simplifyValues(s schedule.Schedule) iter.Seq[schedule.Schedule] {
	return newCandidateSequence(s, func(e *emitter) {
		for i, a := range s.Actions {
			if a.Do == schedule.SetCondition {
				continue
			}
			simplifyFields(a.Body, func(body fields) {
				e.emitIf(true, func(s *schedule.Schedule) { s.Actions[i].Body = body })
			})
		}
	})
}

func simplifyFields(object fields, visit func(fields)) {
	for _, name := range slices.Sorted(maps.Keys(object)) {
		// The name identifies a list item, so removing it would give a different item.
		if name != "name" {
			reduced := maps.Clone(object)
			delete(reduced, name)
			visit(reduced)
		}
		simplifyValue(object[name], func(value any) {
			changed := maps.Clone(object)
			changed[name] = value
			visit(changed)
		})
	}
}

// simplifyValue calls visit with each reduction of value. Strings are kept, because they may be references.
func simplifyValue(value any, visit func(any)) {
	switch v := value.(type) {
	case fields:
		simplifyFields(v, func(object fields) { visit(object) })
	case []any:
		for i, item := range slices.Backward(v) {
			visit(slices.Delete(slices.Clone(v), i, i+1))
			simplifyValue(item, func(value any) { visit(slices.Replace(slices.Clone(v), i, i+1, value)) })
		}
	case int64:
		for _, n := range slices.Compact([]int64{0, min(1, v/2+1), v / 2, v - 1}) {
			if n >= 0 && n < v {
				visit(n)
			}
		}
	case bool:
		if v {
			visit(false)
		}
	}
}
