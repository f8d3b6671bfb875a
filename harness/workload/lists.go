package workload

import (
	"maps"
	"reflect"
	"slices"
	"strings"
)

// visitList adds the fields of the first two items of f, and f itself with mutations that change its length.
func (c *fieldCollector) visitList(f field) {
	items, _ := f.value.([]any)
	for i := range min(len(items), 2) {
		c.visitField(f.getItem(i))
	}
	n := len(items)
	mutable := &mutableField{weight: weightList, hasSize: true, mutations: []mutation{{weight: 3, size: n}}}
	additionalItems := generateListItems(f)
	for count := 1; count <= min(len(additionalItems), 3); count++ {
		s := newAppendMutation(n, additionalItems[:count]...)
		s.weight = 4 - count
		mutable.mutations = append(mutable.mutations, s)
	}
	if n == 0 {
		for _, item := range generateCompleteObjects(f.getItem(0)) {
			mutable.mutations = append(mutable.mutations, markComplete(newAppendMutation(0, item)))
		}
	}
	if n > 1 {
		mutable.mutations = append(mutable.mutations, newSliceMutation(0, n-1), newSliceMutation(1, n))
	}
	if n > 0 && f.optional {
		mutable.mutations = append(mutable.mutations, newSetMutation(nil, 1, 0))
	} else if n > 0 && f.schema != nil {
		mutable.mutations = append(mutable.mutations, newSetMutation([]any{}, 1, 0))
	}
	c.addField(f, mutable)
}

// newAppendMutation returns a mutation that appends items to a list of length n.
func newAppendMutation(n int, items ...any) mutation {
	return mutation{weight: 3, size: n + len(items), apply: func(value any) any {
		list, _ := value.([]any)
		return slices.Concat(list, items)
	}}
}

func newSliceMutation(from, to int) mutation {
	return mutation{weight: 2, size: to - from, apply: func(value any) any { return value.([]any)[from:to] }}
}

// generateListItems returns items to append to f: those of other samples, then copies of its last item with another
// key.
func generateListItems(f field) []any {
	items, _ := f.value.([]any)
	template := f.getItem(max(len(items)-1, 0))
	candidates := slices.Clone(template.peerValues)
	if template.value == nil && len(candidates) > 0 {
		template.value = candidates[0]
	}
	keys := findItemKeys(f, template)
	switch object, isObject := template.value.(jsonObject); {
	case template.value == nil:
		candidates = append(candidates, generateFromSchema(template, 3)...)
	case !isObject:
		candidates = append(candidates, generateScalars(template)...)
	case len(keys) > 0:
		for _, value := range generateScalars(template.getChild(keys[0])) {
			duplicate := maps.Clone(object)
			duplicate[keys[0]] = value
			candidates = append(candidates, duplicate)
		}
	}
	all := slices.Clone(items)
	for _, candidate := range candidates {
		if !slices.ContainsFunc(all, func(item any) bool { return isSameItem(item, candidate, keys) }) {
			all = append(all, candidate)
		}
	}
	return all[len(items):]
}

// findItemKeys returns the names of the fields that identify an item: x-kubernetes-list-map-keys, a conventional
// name field, or the first field for which values can be generated.
func findItemKeys(list, item field) []string {
	if list.schema != nil && len(list.schema.XListMapKeys) > 0 {
		return list.schema.XListMapKeys
	}
	object, _ := item.value.(jsonObject)
	if name := findNameField(object); name != "" {
		return []string{name}
	}
	names := listSortedKeys(object)
	if i := slices.IndexFunc(names, func(name string) bool { return len(generateScalars(item.getChild(name))) > 0 }); i >= 0 {
		return names[i : i+1]
	}
	return nil
}

// findNameField returns the field that conventionally holds the name of item, or "".
func findNameField(item jsonObject) string {
	for _, conventionalName := range []string{"name", "key", "id"} {
		if item[conventionalName] != nil {
			return conventionalName
		}
	}
	for _, name := range listSortedKeys(item) {
		if strings.HasSuffix(name, "Name") {
			return name
		}
	}
	return ""
}

func isSameItem(a, b any, keys []string) bool {
	x, _ := a.(jsonObject)
	y, _ := b.(jsonObject)
	if len(keys) == 0 || x[keys[0]] == nil {
		return reflect.DeepEqual(a, b)
	}
	return !slices.ContainsFunc(keys, func(key string) bool { return !reflect.DeepEqual(x[key], y[key]) })
}
