package jsonvalue

import (
	"maps"
	"reflect"
	"slices"
)

// Equal reports whether a and b encode to the same JSON. It does not descend into shared maps and slices.
func Equal(a, b any) bool {
	switch x := a.(type) {
	case map[string]any:
		y, ok := b.(map[string]any)
		return ok && len(x) == len(y) && (IsSameMap(x, y) || EqualExcept(x, y))
	case []any:
		y, ok := b.([]any)
		return ok && len(x) == len(y) && (len(x) == 0 || &x[0] == &y[0] || slices.EqualFunc(x, y, Equal))
	case int64:
		if y, ok := b.(float64); ok {
			return float64(x) == y
		}
	case float64:
		if y, ok := b.(int64); ok {
			return x == float64(y)
		}
	}
	return a == b
}

// IsSameMap reports whether a and b have the same address.
func IsSameMap(a, b map[string]any) bool {
	return reflect.ValueOf(a).UnsafePointer() == reflect.ValueOf(b).UnsafePointer()
}

// EqualExcept is Equal for two objects, ignoring the top-level fields in except.
func EqualExcept(a, b map[string]any, except ...string) bool {
	extra := len(a) - len(b)
	for _, key := range except {
		if _, ok := a[key]; ok {
			extra--
		}
		if _, ok := b[key]; ok {
			extra++
		}
	}
	if extra != 0 {
		return false
	}
	for key, x := range a {
		if slices.Contains(except, key) {
			continue
		}
		if y, ok := b[key]; !ok || !Equal(x, y) {
			return false
		}
	}
	return true
}

// Contains reports whether matches returns true for value or for any value nested in it.
func Contains(value any, matches func(any) bool) bool {
	children, _ := value.([]any)
	if object, ok := value.(map[string]any); ok {
		children = slices.Collect(maps.Values(object))
	}
	return matches(value) || slices.ContainsFunc(children, func(child any) bool { return Contains(child, matches) })
}

// Lookup returns the value at a path of fields, or nil.
func Lookup(v any, path ...string) any {
	for _, key := range path {
		object, _ := v.(map[string]any)
		v = object[key]
	}
	return v
}

// Get returns the value at a path of fields if it is a T, and otherwise T's zero value.
func Get[T any](v any, path ...string) T {
	t, _ := Lookup(v, path...).(T)
	return t
}

// Set sets the value at path, or removes it if v is nil. It modifies root, and clones the nested maps along
// path, because they may be shared.
func Set(root map[string]any, v any, path ...string) {
	if len(path) > 1 {
		child := maps.Clone(Get[map[string]any](root, path[0]))
		if child == nil {
			if v == nil {
				return
			}
			child = map[string]any{}
		}
		Set(child, v, path[1:]...)
		v = child
	}
	if v == nil {
		delete(root, path[0])
	} else {
		root[path[0]] = v
	}
}

// Merge returns the result of applying a JSON merge patch to target. It does not modify target.
func Merge(target, patch map[string]any) map[string]any {
	result := maps.Clone(target)
	if result == nil {
		result = map[string]any{}
	}
	for key, v := range patch {
		switch v := v.(type) {
		case nil:
			delete(result, key)
		case map[string]any:
			result[key] = Merge(Get[map[string]any](target, key), v)
		default:
			result[key] = removeNullFields(v)
		}
	}
	return result
}

// removeNullFields deletes null fields from the objects in v, in place, as kube-apiserver does in a list.
func removeNullFields(v any) any {
	switch v := v.(type) {
	case []any:
		for _, item := range v {
			removeNullFields(item)
		}
	case map[string]any:
		maps.DeleteFunc(v, func(_ string, field any) bool { return removeNullFields(field) == nil })
	}
	return v
}

// HasType reports whether v is a T.
func HasType[T any](v any) bool {
	_, ok := v.(T)
	return ok
}
