// Package gotype converts between API structs and JSON maps. It is a fast path: the results equal those of
// upstream's converter and decoder, which are several times slower.
package gotype

import (
	"encoding"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"sync"
)

// typeInfo is the cached reflection data of a type.
type typeInfo struct {
	// hasCustomJSON is set if the type implements json.Unmarshaler.
	hasCustomJSON bool
	// isUnsupported is set if decoding the type needs a rule of encoding/json that the fast path lacks.
	isUnsupported bool
	fields        []fieldInfo
	fieldsByName  map[string]*fieldInfo
	// elem describes the element type of a pointer, slice or map.
	elem *typeInfo
	// copyValue is the type's entry in copyFunctions, or nil.
	copyValue func(source, into any)
}

type fieldInfo struct {
	*typeInfo
	name                string
	index               []int
	omitEmpty, omitZero bool
}

var typeInfoCache sync.Map

func getTypeInfo(t reflect.Type) *typeInfo {
	info, ok := typeInfoCache.Load(t)
	if !ok {
		info, _ = typeInfoCache.LoadOrStore(t, buildTypeInfo(t, map[reflect.Type]*typeInfo{}))
	}
	return info.(*typeInfo)
}

func buildTypeInfo(t reflect.Type, visited map[reflect.Type]*typeInfo) *typeInfo {
	if info := visited[t]; info != nil {
		return info
	}
	info := &typeInfo{hasCustomJSON: reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]())}
	visited[t], info.copyValue = info, copyFunctions[t]
	switch k := t.Kind(); {
	case info.hasCustomJSON:
	case isTextUnmarshaler(t), t == reflect.TypeFor[json.Number](), k == reflect.Map && (t.Key().Kind() != reflect.String || isTextUnmarshaler(t.Key())):
		info.isUnsupported = true
	case k == reflect.Pointer || k == reflect.Slice || k == reflect.Map:
		info.elem = buildTypeInfo(t.Elem(), visited)
	case k == reflect.Struct:
		info.addFields(t, nil, visited)
		info.fieldsByName = map[string]*fieldInfo{}
		for i, f := range info.fields {
			info.isUnsupported = info.isUnsupported || info.fieldsByName[f.name] != nil
			info.fieldsByName[f.name] = &info.fields[i]
		}
	}
	return info
}

func isTextUnmarshaler(t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]())
}

func (info *typeInfo) addFields(t reflect.Type, parent []int, visited map[reflect.Type]*typeInfo) {
	for f := range t.Fields() {
		tag, index := strings.Split(f.Tag.Get("json"), ","), slices.Concat(parent, f.Index)
		switch {
		case tag[0] == "" && f.Anonymous && f.Type.Kind() == reflect.Struct:
			info.addFields(f.Type, index, visited)
		case tag[0] == "-", !f.IsExported() && !f.Anonymous:
		case tag[0] == "", !f.IsExported(), slices.Contains(tag[1:], "string"):
			info.isUnsupported = true
		default:
			info.fields = append(info.fields, fieldInfo{buildTypeInfo(f.Type, visited), tag[0], index, slices.Contains(tag, "omitempty"), slices.Contains(tag, "omitzero")})
		}
	}
}
