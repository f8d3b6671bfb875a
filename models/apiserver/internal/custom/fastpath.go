package custom

import (
	"math"
	"regexp"
	"slices"
	"sync"
	"unicode/utf8"

	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/kube-openapi/pkg/validation/strfmt"

	"github.com/levelcheck/levelcheck/internal/jsonvalue"
)

// compiledSchema is the fast path for a structural schema. It only proves that upstream's code would not
// prune, default or reject a value. In every other case the caller falls back to upstream's code.
type compiledSchema struct {
	*structural.Structural
	constraints                structural.ValueValidation
	fields                     map[string]*compiledSchema
	additionalProperties, item *compiledSchema
	defaultedFields            []string
	compilePattern             func() (*regexp.Regexp, error)
	// needsFallback is set if the schema has a constraint that the fast path does not check.
	needsFallback bool
}

func compileSchema(s *structural.Structural) *compiledSchema {
	if s == nil {
		return nil
	}
	o := &compiledSchema{Structural: s, item: compileSchema(s.Items), fields: make(map[string]*compiledSchema, len(s.Properties))}
	if s.ValueValidation != nil {
		o.constraints = *s.ValueValidation
	}
	r := &o.constraints
	if r.Pattern != "" {
		o.compilePattern = sync.OnceValues(func() (*regexp.Regexp, error) { return regexp.Compile(r.Pattern) })
	}
	// In a structural schema, anyOf can specify a type only as the expansion of int-or-string.
	isIntOrStringAnyOf := s.XIntOrString && len(r.AnyOf) == 2 && r.AnyOf[0].ForbiddenGenerics.Type != ""
	o.needsFallback = s.XEmbeddedResource || r.MultipleOf != nil || r.UniqueItems || r.Not != nil || len(r.AllOf)+len(r.OneOf) > 0 || len(r.AnyOf) > 0 && !isIntOrStringAnyOf
	if s.AdditionalProperties != nil {
		o.additionalProperties = compileSchema(s.AdditionalProperties.Structural)
	}
	for name, property := range s.Properties {
		if o.fields[name] = compileSchema(&property); property.Default.Object != nil {
			o.defaultedFields = append(o.defaultedFields, name)
		}
	}
	return o
}

func (o *compiledSchema) lookupField(name string) *compiledSchema {
	if f := o.fields[name]; f != nil {
		return f
	}
	return o.additionalProperties
}

func isObjectField(name string) bool {
	return name == "metadata" || name == "apiVersion" || name == "kind"
}

// isNormalized reports whether pruning and defaulting would leave v unchanged.
func (o *compiledSchema) isNormalized(v any, root bool) bool {
	switch v := v.(type) {
	case nil:
		return o.Nullable
	case []any:
		if o.item == nil {
			return o.XPreserveUnknownFields
		}
		return !slices.ContainsFunc(v, func(item any) bool { return !o.item.isNormalized(item, false) })
	case map[string]any:
		if o.XEmbeddedResource || slices.ContainsFunc(o.defaultedFields, func(name string) bool { return v[name] == nil }) {
			return false
		}
		for name, value := range v {
			switch f := o.lookupField(name); {
			case root && isObjectField(name):
			case f == nil && !o.XPreserveUnknownFields, f != nil && !f.isNormalized(value, false):
				return false
			}
		}
	}
	return true
}

// isValid reports whether v is valid, or equals old. It does not evaluate CEL rules.
func (o *compiledSchema) isValid(v, old any) bool {
	r := &o.constraints
	switch {
	case v == nil:
		return o.Nullable && !o.needsFallback && len(r.Enum) == 0
	case old != nil && jsonvalue.Equal(v, old):
		return true
	case o.needsFallback, len(r.Enum) > 0 && !slices.ContainsFunc(r.Enum, func(e structural.JSON) bool { return jsonvalue.Equal(v, e.Object) }):
		return false
	}
	untyped := o.Type == "" && !o.XIntOrString && r.Format == ""
	switch v := v.(type) {
	case bool:
		return untyped || o.Type == "boolean" && r.Format == ""
	case string:
		return (untyped || o.Type == "string" || o.XIntOrString) && o.isValidString(v)
	case int64:
		return (untyped || o.Type == "integer" || o.Type == "number" || o.XIntOrString) && o.isValidInteger(v)
	case []any:
		return (untyped || o.Type == "array") && r.Format == "" && isWithinBounds(len(v), r.MinItems, r.MaxItems) && o.hasValidItems(v)
	case map[string]any:
		return (untyped || o.Type == "object") && r.Format == "" && isWithinBounds(len(v), r.MinProperties, r.MaxProperties) && o.hasValidFields(v, old)
	}
	return false
}

func isWithinBounds(n int, minimum, maximum *int64) bool {
	return (minimum == nil || int64(n) >= *minimum) && (maximum == nil || int64(n) <= *maximum)
}

func (o *compiledSchema) isValidString(v string) bool {
	r := &o.constraints
	if !isWithinBounds(utf8.RuneCountInString(v), r.MinLength, r.MaxLength) || r.Format != "" && !strfmt.Default.Validates(r.Format, v) {
		return false
	}
	if o.compilePattern == nil {
		return true
	}
	pattern, err := o.compilePattern()
	return err == nil && pattern.MatchString(v)
}

func (o *compiledSchema) isValidInteger(v int64) bool {
	r, n := &o.constraints, float64(v)
	fitsInt32 := v >= math.MinInt32 && v <= math.MaxInt32
	isExactBound := func(bound float64) bool {
		return fitsInt32 && bound == math.Trunc(bound) && math.Abs(bound) <= math.MaxInt32
	}
	return (r.Format == "" || o.Type == "integer" && (r.Format == "int64" || r.Format == "int32" && fitsInt32)) &&
		(r.Minimum == nil || isExactBound(*r.Minimum) && (n > *r.Minimum || n == *r.Minimum && !r.ExclusiveMinimum)) &&
		(r.Maximum == nil || isExactBound(*r.Maximum) && (n < *r.Maximum || n == *r.Maximum && !r.ExclusiveMaximum))
}

func (o *compiledSchema) hasValidFields(v map[string]any, old any) bool {
	if slices.ContainsFunc(o.constraints.Required, func(name string) bool { return v[name] == nil }) {
		return false
	}
	for name, value := range v {
		f := o.lookupField(name)
		if f == nil && o.AdditionalProperties != nil || f != nil && !f.isUnconstrainedObject(value) && !f.isValid(value, jsonvalue.Lookup(old, name)) {
			return false
		}
	}
	return true
}

// isUnconstrainedObject reports whether v is an object whose fields need no checks, such as metadata.
func (o *compiledSchema) isUnconstrainedObject(v any) bool {
	r := &o.constraints
	return o.Type == "object" && jsonvalue.HasType[map[string]any](v) && len(o.fields) == 0 && o.AdditionalProperties == nil && !o.needsFallback &&
		len(r.Required)+len(r.Enum) == 0 && r.Format == "" && r.MinProperties == nil && r.MaxProperties == nil
}

func (o *compiledSchema) hasValidItems(items []any) bool {
	// The duplicate check is quadratic, so longer lists use the fallback.
	const maxKeyedItems = 50
	keyed := o.XListType != nil && *o.XListType != "atomic"
	if keyed && len(items) > maxKeyedItems {
		return false
	}
	for i, item := range items {
		if o.item != nil && !o.item.isValid(item, nil) || keyed && slices.ContainsFunc(items[:i], func(previous any) bool { return o.hasSameKey(item, previous) }) {
			return false
		}
	}
	return true
}

func (o *compiledSchema) hasSameKey(a, b any) bool {
	if len(o.XListMapKeys) == 0 {
		return jsonvalue.Equal(a, b)
	}
	return !slices.ContainsFunc(o.XListMapKeys, func(key string) bool { return !jsonvalue.Equal(jsonvalue.Lookup(a, key), jsonvalue.Lookup(b, key)) })
}
