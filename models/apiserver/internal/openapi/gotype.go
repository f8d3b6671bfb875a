package openapi

import (
	"reflect"
	"strings"

	"k8s.io/kube-openapi/pkg/util"
	"k8s.io/kube-openapi/pkg/validation/spec"
	mergeschema "sigs.k8s.io/structured-merge-diff/v6/schema"
)

// DescribeGoType returns the model name of the struct type t, and its schema and those that it refers to by name.
// merge supplies what Go types do not record: list keys, atomicity and defaults.
func DescribeGoType(t reflect.Type, merge *mergeschema.Schema) (name string, models map[string]*spec.Schema) {
	g := generator{merge: merge, models: map[string]*spec.Schema{}}
	name = getModelName(t)
	g.addModel(name, t)
	return name, g.models
}

type generator struct {
	merge  *mergeschema.Schema
	models map[string]*spec.Schema
}

// getModelName returns "" for a type that has no name in OpenAPI.
func getModelName(t reflect.Type) string {
	if namer, ok := reflect.Zero(t).Interface().(util.OpenAPIModelNamer); ok {
		return namer.OpenAPIModelName()
	}
	return ""
}

func (g generator) addModel(name string, t reflect.Type) {
	if g.models[name] != nil {
		return
	}
	model := &spec.Schema{}
	g.models[name] = model
	if union, ok := reflect.Zero(t).Interface().(interface{ OpenAPIV3OneOfTypes() []string }); ok {
		for _, member := range union.OpenAPIV3OneOfTypes() {
			model.OneOf = append(model.OneOf, *new(spec.Schema).Typed(member, ""))
		}
	} else if shared := getSharedModels()[name]; shared != nil {
		*model = *shared
	} else {
		definition, _ := g.merge.FindNamedType(name)
		*model = *g.describeStruct(t, definition.Atom)
	}
}

func (g generator) describeStruct(t reflect.Type, atom mergeschema.Atom) *spec.Schema {
	s := new(spec.Schema).Typed("object", "")
	if atom.Map == nil {
		atom.Map = &mergeschema.Map{}
	}
	addMapType(s, atom.Map.ElementRelationship)
	g.addProperties(s, t, atom.Map)
	return s
}

func (g generator) addProperties(s *spec.Schema, t reflect.Type, fields *mergeschema.Map) {
	for goField := range t.Fields() {
		name, _, _ := strings.Cut(goField.Tag.Get("json"), ",")
		if name == "" {
			g.addProperties(s, goField.Type, fields)
			continue
		}
		mergeField, _ := fields.FindField(name)
		property := g.describeType(goField.Type, mergeField.Type)
		if goField.Type.Kind() != reflect.Struct {
			property.Default = mergeField.Default
		}
		for tag, extension := range map[string]string{"patchStrategy": "x-kubernetes-patch-strategy", "patchMergeKey": "x-kubernetes-patch-merge-key"} {
			if value := goField.Tag.Get(tag); value != "" {
				property.AddExtension(extension, value)
			}
		}
		s.SetProperty(name, *property)
	}
}

func (g generator) describeType(t reflect.Type, reference mergeschema.TypeRef) *spec.Schema {
	atom := reference.Inlined
	switch t.Kind() {
	case reflect.Pointer:
		return g.describeType(t.Elem(), reference)
	case reflect.Struct:
		name := getModelName(t)
		if name == "" {
			return g.describeStruct(t, atom)
		}
		g.addModel(name, t)
		// A reference can have no siblings, so allOf wraps it.
		s := spec.ComposedSchema(*NewReference(name))
		if reference.ElementRelationship != nil {
			addMapType(s, *reference.ElementRelationship)
		}
		return s
	case reflect.Slice:
		return g.describeSlice(t, atom.List)
	case reflect.Map:
		if atom.Map == nil {
			atom.Map = &mergeschema.Map{}
		}
		s := spec.MapProperty(g.describeType(t.Elem(), atom.Map.ElementType))
		addMapType(s, atom.Map.ElementRelationship)
		return s
	case reflect.String:
		return spec.StringProperty()
	case reflect.Bool:
		return spec.BoolProperty()
	case reflect.Float64:
		return spec.Float64Property()
	case reflect.Int32:
		return spec.Int32Property()
	}
	return spec.Int64Property()
}

func (g generator) describeSlice(t reflect.Type, list *mergeschema.List) *spec.Schema {
	if t.Elem().Kind() == reflect.Uint8 {
		return spec.StrFmtProperty("byte")
	}
	if list == nil {
		list = &mergeschema.List{}
	}
	s, listType := spec.ArrayProperty(g.describeType(t.Elem(), list.ElementType)), "atomic"
	if len(list.Keys) > 0 {
		listType = "map"
		s.AddExtension("x-kubernetes-list-map-keys", list.Keys)
	} else if list.ElementRelationship == mergeschema.Associative {
		listType = "set"
	}
	s.AddExtension("x-kubernetes-list-type", listType)
	return s
}

func addMapType(s *spec.Schema, relationship mergeschema.ElementRelationship) {
	if mapType := map[mergeschema.ElementRelationship]string{mergeschema.Atomic: "atomic", mergeschema.Separable: "granular"}[relationship]; mapType != "" {
		s.AddExtension("x-kubernetes-map-type", mapType)
	}
}
