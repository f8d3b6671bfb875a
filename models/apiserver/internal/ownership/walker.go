package ownership

import (
	"maps"
	"slices"

	"github.com/levelcheck/levelcheck/internal/jsonvalue"
)

// absent represents a missing value, as distinct from null.
type absent struct{}

func getFieldOrAbsent(object map[string]any, name string) any {
	if v, ok := object[name]; ok {
		return v
	}
	return absent{}
}

func isAbsent(v any) bool { return jsonvalue.HasType[absent](v) }

// walker implements the common cases of structured-merge-diff's traversals.
type walker struct {
	// needsFallback is set on any other case, and invalidates the results.
	needsFallback bool
}

// asGranularContainers returns a and b as non-atomic objects or lists, or zero values for a leaf.
func (w *walker) asGranularContainers(s *schemaNode, a, b any) (objects [2]map[string]any, lists [2][]any) {
	scalarCount, nullCount := 0, 0
	for i, v := range [2]any{a, b} {
		switch v := v.(type) {
		case map[string]any:
			objects[i] = v
		case []any:
			lists[i] = v
		case nil:
			nullCount++
		case absent:
		default:
			scalarCount++
		}
	}
	isObject, isList := objects[0] != nil || objects[1] != nil, lists[0] != nil || lists[1] != nil
	switch {
	case s == nil, isObject && (isList || s.object == nil), isList && s.list == nil, scalarCount > 0 && s.scalar == "",
		(isObject || isList) && (scalarCount > 0 || nullCount > 0 && s.scalar != ""):
		w.needsFallback = true
	case isObject && !s.object.atomic, isList && !s.list.atomic:
		return objects, lists
	}
	return [2]map[string]any{}, [2][]any{}
}

func (w *walker) getItemKeys(l *listSchema, items []any) []string {
	keys, ok := l.buildItemKeys(items)
	w.needsFallback = w.needsFallback || !ok
	return keys
}

// diffValues returns the paths that were added or modified, and those that were removed.
func (w *walker) diffValues(s *schemaNode, before, after any, ignored fieldTree) (changed, removed fieldSet) {
	if ignored == nil && jsonvalue.Equal(before, after) {
		return nil, nil
	}
	visit := func(s *schemaNode, key func() string, before, after any, ignored fieldTree) {
		if c, r := w.diffValues(s, before, after, ignored); c != nil || r != nil {
			key := key()
			changed, removed = setChild(changed, key, c), setChild(removed, key, r)
		}
	}
	switch objects, lists := w.asGranularContainers(s, before, after); {
	case len(objects[0])+len(objects[1]) > 0:
		field := func(name string, before, after any) {
			node, _ := s.object.lookupField(name)
			switch subtree, entries := ignored.lookupSubtree(name); {
			case !entries:
				visit(node, func() string { return s.object.getFieldKey(name) }, before, after, subtree)
			case jsonvalue.HasType[map[string]any](after) && !jsonvalue.Equal(before, after):
				// Validation does not see this subtree, but upstream drops all entries if it is malformed.
				w.diffValues(node, before, after, nil)
				w.needsFallback = w.needsFallback || !node.matchesType(after)
			}
		}
		retainedCount := 0
		for name, value := range objects[1] {
			old := getFieldOrAbsent(objects[0], name)
			if field(name, old, value); !isAbsent(old) {
				retainedCount++
			}
		}
		if retainedCount < len(objects[0]) {
			for name, value := range objects[0] {
				if isAbsent(getFieldOrAbsent(objects[1], name)) {
					field(name, value, absent{})
				}
			}
		}
	case len(lists[0])+len(lists[1]) > 0:
		old, keys := w.getItemKeys(s.list, lists[0]), w.getItemKeys(s.list, lists[1])
		for i, key := range keys {
			visit(s.list.item, func() string { return key }, getItemOrAbsent(lists[0], old, key), lists[1][i], nil)
		}
		for i, key := range old {
			if !slices.Contains(keys, key) {
				visit(s.list.item, func() string { return key }, lists[0][i], absent{}, nil)
			}
		}
	case ignored == nil && !isAbsent(before) && !isAbsent(after):
		return leafSet, nil
	}
	switch {
	case ignored != nil: // The root object and its metadata have no owner.
	case isAbsent(before):
		changed = addSelf(changed)
	case isAbsent(after):
		removed = addSelf(removed)
	}
	return changed, removed
}

func getItemOrAbsent(items []any, keys []string, key string) any {
	if i := slices.Index(keys, key); i >= 0 {
		return items[i]
	}
	return absent{}
}

// collectAppliedFields returns the paths that config sets.
func (w *walker) collectAppliedFields(s *schemaNode, config any, ignored fieldTree) (appliedFields fieldSet) {
	switch objects, lists := w.asGranularContainers(s, absent{}, config); {
	case len(objects[1]) > 0:
		for name, value := range objects[1] {
			subtree, entries := ignored.lookupSubtree(name)
			node, declared := s.object.lookupField(name)
			// Ignored fields are traversed too, to detect duplicate list items.
			c := w.collectAppliedFields(node, value, subtree)
			if !declared {
				c = addSelf(c)
			}
			if !entries {
				appliedFields = setChild(appliedFields, s.object.getFieldKey(name), c)
			}
		}
	case lists[1] != nil:
		for i, key := range w.getItemKeys(s.list, lists[1]) {
			appliedFields = setChild(appliedFields, key, addSelf(w.collectAppliedFields(s.list.item, lists[1][i], nil)))
		}
	case ignored == nil:
		return leafSet
	}
	return appliedFields
}

// mergeValues returns config merged into live. The result shares unchanged values with both.
func (w *walker) mergeValues(s *schemaNode, live, config any) any {
	if isAbsent(live) {
		return config
	}
	switch objects, lists := w.asGranularContainers(s, live, config); {
	case len(objects[0]) > 0:
		var merged map[string]any
		for name, value := range objects[1] {
			node, _ := s.object.lookupField(name)
			before := getFieldOrAbsent(objects[0], name)
			if after := w.mergeValues(node, before, value); !jsonvalue.Equal(before, after) {
				if merged == nil {
					merged = maps.Clone(objects[0])
				}
				merged[name] = after
			}
		}
		if merged == nil {
			return live
		}
		return merged
	case len(lists[0]) > 0:
		return w.mergeItems(s.list, lists[0], lists[1])
	}
	return config
}

func (w *walker) mergeItems(l *listSchema, live, config []any) (merged []any) {
	liveKeys, configKeys := w.getItemKeys(l, live), w.getItemKeys(l, config)
	for i, j := 0, 0; !w.needsFallback && (i < len(live) || j < len(config)); {
		switch {
		case i < len(live) && j < len(config) && liveKeys[i] == configKeys[j]:
			merged, i, j = append(merged, w.mergeValues(l.item, live[i], config[j])), i+1, j+1
		case i < len(live) && !slices.Contains(configKeys, liveKeys[i]):
			merged, i = append(merged, live[i]), i+1
		case !slices.Contains(liveKeys, configKeys[j]):
			merged, j = append(merged, config[j]), j+1
		default:
			w.needsFallback = true // config reorders the list.
		}
	}
	return merged
}
