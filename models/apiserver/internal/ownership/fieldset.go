package ownership

import (
	"maps"

	"github.com/levelcheck/levelcheck/internal/jsonvalue"
)

// fieldSet is an immutable set of field paths in the fieldsV1 format. nil is the empty set. A node's own path
// is a member if the node has no keys, or has the key ".".
type fieldSet = map[string]any

const selfKey = "."

// leafSet contains only the node's own path.
var leafSet = fieldSet{}

func isMember(s fieldSet) bool { return s != nil && (len(s) == 0 || s[selfKey] != nil) }

func getChild(s fieldSet, key string) fieldSet {
	c, _ := s[key].(fieldSet)
	return c
}

// setChild adds the child c to s, which must be under construction.
func setChild(s fieldSet, key string, c fieldSet) fieldSet {
	if c == nil {
		return s
	}
	if s == nil {
		s = fieldSet{}
	}
	s[key] = c
	return s
}

// addSelf adds the node's own path to s, which must be under construction.
func addSelf(s fieldSet) fieldSet {
	if len(s) == 0 {
		return leafSet
	}
	s[selfKey] = leafSet
	return s
}

// unionSets returns a itself if b is a subset of a.
func unionSets(a, b fieldSet) fieldSet {
	if a == nil {
		return b
	}
	return combineSets(a, b, isMember(a) || isMember(b), unionSets)
}

// subtractSets returns a itself if a and b are disjoint.
func subtractSets(a, b fieldSet) fieldSet {
	if a == nil {
		return nil
	}
	return combineSets(a, b, isMember(a) && !isMember(b), subtractSets)
}

func combineSets(a, b fieldSet, member bool, combineChildren func(a, b fieldSet) fieldSet) fieldSet {
	var result fieldSet
	cloneOnce := func() {
		if result == nil {
			result = maps.Clone(a)
			delete(result, selfKey)
		}
	}
	for key := range b {
		if key == selfKey {
			continue
		}
		before := getChild(a, key)
		if after := combineChildren(before, getChild(b, key)); !jsonvalue.IsSameMap(before, after) {
			if cloneOnce(); after == nil {
				delete(result, key)
			} else {
				result[key] = after
			}
		}
	}
	if result == nil && member == isMember(a) {
		return a
	}
	switch cloneOnce(); {
	case member:
		return addSelf(result)
	case len(result) == 0:
		return nil
	}
	return result
}
