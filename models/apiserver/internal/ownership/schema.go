package ownership

import (
	"slices"
	"strings"

	"sigs.k8s.io/structured-merge-diff/v6/schema"

	"github.com/levelcheck/levelcheck/internal/jsonvalue"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/kind"
)

// schemaNode is a structured-merge-diff type with its references resolved. An untyped value has all of scalar,
// list and object set.
type schemaNode struct {
	scalar schema.Scalar
	list   *listSchema
	object *objectSchema
}

type listSchema struct {
	atomic bool
	item   *schemaNode
	// keys holds the sorted list map keys. It is empty for a list of type set.
	keys []string
}

type objectSchema struct {
	atomic bool
	fields map[string]*fieldSchema
	// additionalFields is the schema of undeclared fields, or nil if they are not allowed.
	additionalFields *schemaNode
}

type fieldSchema struct {
	*schemaNode
	// key is the field's key in a fieldSet.
	key          string
	defaultValue any
}

// lookupField returns a nil schema if the field is not allowed.
func (o *objectSchema) lookupField(name string) (s *schemaNode, declared bool) {
	if f := o.fields[name]; f != nil {
		return f.schemaNode, true
	}
	return o.additionalFields, false
}

func (o *objectSchema) getFieldKey(name string) string {
	if f := o.fields[name]; f != nil {
		return f.key
	}
	return "f:" + name
}

// kindSchema is the fast path's cached data for one kind.
type kindSchema struct {
	root *schemaNode
	// ignoredFields holds, by subresource, the fields that a manager never owns.
	ignoredFields map[string]fieldTree
}

// fieldTree is a tree of field names. A name without children includes all its descendants.
type fieldTree map[string]fieldTree

func (n fieldTree) lookupSubtree(name string) (subtree fieldTree, entries bool) {
	subtree, ok := n[name]
	return subtree, ok && subtree == nil
}

// getKindSchema returns nil if upstream has no schema for k.
func getKindSchema(k *kind.Kind) *kindSchema {
	if l, ok := k.OwnershipSchema.Load().(*kindSchema); ok {
		return l
	}
	empty, err := k.Strategy.TypeConverter().ObjectToTyped(k.Strategy.EmptyObject().Unstructured())
	if err != nil {
		return nil
	}
	l := &kindSchema{root: resolver{empty.Schema(), map[schema.TypeRef]*schemaNode{}}.resolveType(empty.TypeRef()), ignoredFields: map[string]fieldTree{}}
	for subresource, paths := range k.ResetFields {
		ignored := fieldTree{"apiVersion": nil, "kind": nil, "metadata": {
			"name": nil, "namespace": nil, "creationTimestamp": nil, "selfLink": nil, "uid": nil, "generation": nil, "managedFields": nil, "resourceVersion": nil,
		}}
		for _, path := range paths {
			switch {
			case len(path) == 1:
				ignored[path[0]] = nil
			case ignored[path[0]] == nil:
				ignored[path[0]] = fieldTree{path[1]: nil}
			default:
				ignored[path[0]][path[1]] = nil
			}
		}
		l.ignoredFields[subresource] = ignored
	}
	k.OwnershipSchema.Store(l)
	return l
}

type resolver struct {
	schema  *schema.Schema
	visited map[schema.TypeRef]*schemaNode
}

func (r resolver) resolveType(ref schema.TypeRef) *schemaNode {
	if s := r.visited[ref]; s != nil {
		return s
	}
	atom, ok := r.schema.Resolve(ref)
	if !ok || atom == (schema.Atom{}) {
		return nil
	}
	s := &schemaNode{}
	r.visited[ref] = s
	if atom.Scalar != nil {
		s.scalar = *atom.Scalar
	}
	if l := atom.List; l != nil {
		s.list = &listSchema{atomic: l.ElementRelationship == schema.Atomic, item: r.resolveType(l.ElementType), keys: slices.Sorted(slices.Values(l.Keys))}
	}
	if m := atom.Map; m != nil {
		s.object = &objectSchema{atomic: m.ElementRelationship == schema.Atomic, fields: map[string]*fieldSchema{}, additionalFields: r.resolveType(m.ElementType)}
		for _, f := range m.Fields {
			s.object.fields[f.Name] = &fieldSchema{r.resolveType(f.Type), "f:" + f.Name, f.Default}
		}
	}
	return s
}

func (s *schemaNode) matchesType(v any) bool {
	if s == nil {
		return false
	}
	switch v := v.(type) {
	case nil:
		return true
	case string:
		return s.scalar == schema.String || s.scalar == schema.Untyped
	case bool:
		return s.scalar == schema.Boolean || s.scalar == schema.Untyped
	case []any:
		return s.list != nil && !slices.ContainsFunc(v, func(item any) bool { return !s.list.item.matchesType(item) })
	case map[string]any:
		if s.object == nil {
			return false
		}
		for name, value := range v {
			if field, _ := s.object.lookupField(name); !field.matchesType(value) {
				return false
			}
		}
		return true
	}
	return s.scalar == schema.Numeric || s.scalar == schema.Untyped
}

// buildItemKeys returns the fieldSet key of each item, or false for a duplicate or unsupported key.
func (l *listSchema) buildItemKeys(items []any) ([]string, bool) {
	// Item lookup is linear, so longer lists use the fallback.
	const maxItems = 200
	if len(items) > maxItems {
		return nil, false
	}
	keys := make([]string, len(items))
	for i, item := range items {
		var ok bool
		if keys[i], ok = l.buildItemKey(item); !ok || slices.Contains(keys[:i], keys[i]) {
			return nil, false
		}
	}
	return keys, true
}

func (l *listSchema) buildItemKey(item any) (string, bool) {
	if len(l.keys) == 0 {
		return "v:" + string(jsonvalue.Encode(item)), hasCanonicalEncoding(item)
	}
	object, ok := item.(map[string]any)
	if !ok || l.item == nil || l.item.object == nil {
		return "", false
	}
	keyFields := make(map[string]any, len(l.keys))
	for _, name := range l.keys {
		value, present := object[name]
		if f := l.item.object.fields[name]; !present && f != nil {
			value = f.defaultValue
		}
		if !hasCanonicalEncoding(value) {
			return "", false
		}
		keyFields[name] = value
	}
	return "k:" + string(jsonvalue.Encode(keyFields)), true
}

// hasCanonicalEncoding reports whether every JSON encoder produces the same bytes for v.
func hasCanonicalEncoding(v any) bool {
	switch v := v.(type) {
	case string:
		return !strings.ContainsFunc(v, func(r rune) bool { return r < ' ' || r > '~' || r == '<' || r == '>' || r == '&' })
	case int64, bool:
		return true
	}
	return false
}
