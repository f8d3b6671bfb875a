package gotype

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/levelcheck/levelcheck/internal/fastpath"
	"github.com/levelcheck/levelcheck/internal/jsonvalue"
)

// ToMap converts the API struct that o points to into a JSON map, which may lack the top-level fields in unusedFields.
// It fails only if o contains malformed raw JSON.
func ToMap(o any, unusedFields ...string) (map[string]any, error) {
	if !fastpath.Enabled() {
		return runtime.DefaultUnstructuredConverter.ToUnstructured(o)
	}
	var e encoder
	value := reflect.ValueOf(o).Elem()
	content := e.encodeStruct(getTypeInfo(value.Type()), value, unusedFields)
	return content, e.err
}

type encoder struct{ err error }

func (e *encoder) encodeValue(info *typeInfo, v reflect.Value) any {
	if info.hasCustomJSON {
		return e.encodeCustom(v)
	}
	switch v.Kind() {
	case reflect.String:
		return v.String()
	case reflect.Bool:
		return v.Bool()
	case reflect.Int, reflect.Int32, reflect.Int64:
		return v.Int()
	case reflect.Float64:
		return v.Float()
	case reflect.Struct:
		return e.encodeStruct(info, v, nil)
	}
	switch {
	case v.IsNil():
		return nil
	case v.Kind() == reflect.Pointer:
		return e.encodeValue(info.elem, v.Elem())
	case v.Kind() == reflect.Map:
		return e.encodeMap(info, v)
	case v.Type().Elem().Kind() == reflect.Uint8:
		return base64.StdEncoding.EncodeToString(v.Bytes())
	}
	items := make([]any, v.Len())
	for i := range items {
		items[i] = e.encodeValue(info.elem, v.Index(i))
	}
	return items
}

func (e *encoder) encodeStruct(info *typeInfo, v reflect.Value, unusedFields []string) map[string]any {
	object := map[string]any{}
	for i := range info.fields {
		f := &info.fields[i]
		if value := v.FieldByIndex(f.index); !f.isOmitted(value) && !slices.Contains(unusedFields, f.name) {
			object[f.name] = e.encodeValue(f.typeInfo, value)
		}
	}
	return object
}

func (f *fieldInfo) isOmitted(v reflect.Value) bool {
	switch v.Kind() {
	case reflect.Struct:
		return f.omitZero && v.IsZero()
	case reflect.String, reflect.Slice, reflect.Map:
		return f.omitEmpty && v.Len() == 0
	}
	return f.omitEmpty && v.IsZero()
}

func (e *encoder) encodeMap(info *typeInfo, v reflect.Value) map[string]any {
	object := make(map[string]any, v.Len())
	if stringMap, ok := reflect.TypeAssert[map[string]string](v); ok {
		for key, text := range stringMap {
			object[key] = text
		}
		return object
	}
	for iterator := v.MapRange(); iterator.Next(); {
		// Copy the value, because a MarshalJSON with a pointer receiver needs an addressable one.
		value := reflect.New(v.Type().Elem()).Elem()
		value.SetIterValue(iterator)
		object[iterator.Key().String()] = e.encodeValue(info.elem, value)
	}
	return object
}

func (e *encoder) encodeCustom(v reflect.Value) any {
	pointer := v.Addr().Interface()
	if t, ok := pointer.(*metav1.Time); ok {
		if t.IsZero() {
			return nil
		}
		return t.UTC().Format(time.RFC3339)
	}
	var value any
	data, err := pointer.(json.Marshaler).MarshalJSON()
	if err == nil {
		value, err = jsonvalue.Parse(data)
	}
	if err != nil {
		e.err = fmt.Errorf("encoding a %s: %w", v.Type(), err)
	}
	return value
}
