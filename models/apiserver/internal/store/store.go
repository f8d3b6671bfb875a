// Package store holds every version of every object, ordered by one revision counter.
package store

import (
	"slices"
	"sort"
	"strings"
)

// Table holds the current objects and the commit history of one resource.
type Table struct {
	// current is sorted by key, which is the order of a list response.
	current []*Version
	history []Event
}

// Event is one commit. Before is nil for a creation, and After is nil for a deletion.
type Event struct {
	Revision      uint64
	Before, After *Version
}

// NewKey returns an object's lookup and sort key.
func NewKey(namespace, name string) string { return namespace + "/" + name }

func findIndex(versions []*Version, key string) (int, bool) {
	return slices.BinarySearchFunc(versions, key, func(v *Version, key string) int { return strings.Compare(v.Key, key) })
}

// Get returns the current version of an object, or nil.
func (t *Table) Get(key string) *Version {
	if i, ok := findIndex(t.current, key); ok {
		return t.current[i]
	}
	return nil
}

// Commit records e, whose Revision must exceed that of every earlier event.
func (t *Table) Commit(e Event) {
	t.current = replaceVersion(t.current, e.Before, e.After)
	t.history = append(t.history, e)
}

func replaceVersion(versions []*Version, from, to *Version) []*Version {
	if from == nil {
		i, _ := findIndex(versions, to.Key)
		return slices.Insert(versions, i, to)
	}
	i, _ := findIndex(versions, from.Key)
	if to == nil {
		return slices.Delete(versions, i, i+1)
	}
	versions[i] = to
	return versions
}

// ListAt returns the objects at revision, in key order, in a new slice.
func (t *Table) ListAt(revision uint64) []*Version {
	versions := slices.Clone(t.current)
	for _, e := range slices.Backward(t.ListEventsSince(revision)) {
		versions = replaceVersion(versions, e.After, e.Before)
	}
	return versions
}

// Len returns the number of objects.
func (t *Table) Len() int { return len(t.current) }

// ListEventsSince returns the events whose Revision is greater than revision.
func (t *Table) ListEventsSince(revision uint64) []Event {
	if n := len(t.history); n == 0 || t.history[n-1].Revision <= revision {
		return nil
	}
	return t.history[sort.Search(len(t.history), func(i int) bool { return t.history[i].Revision > revision }):]
}
