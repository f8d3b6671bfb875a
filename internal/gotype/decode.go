package gotype

import (
	"encoding/base64"
	"encoding/json"
	"reflect"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kjson "sigs.k8s.io/json"

	"github.com/levelcheck/levelcheck/internal/fastpath"
	"github.com/levelcheck/levelcheck/internal/jsonvalue"
)

// FromMap converts content to an API struct that shares no memory with it. strictErrors lists unknown fields.
func FromMap[T any](content map[string]any) (o *T, strictErrors []error, err error) {
	if o = new(T); fastpath.Enabled() && (decoder{}).decodeValue(getTypeInfo(reflect.TypeFor[T]()), content, reflect.ValueOf(o).Elem()) {
		return o, nil, nil
	}
	// Fall back to upstream's decoder, which produces the error messages.
	o = new(T)
	strictErrors, err = kjson.UnmarshalStrict(jsonvalue.Encode(content), o)
	return o, strictErrors, err
}

// Decode resets the struct that into points to, and decodes a stored object into it. Either its content or its JSON
// text may be nil. The maps below the top level of content must never be modified.
func Decode(content map[string]any, text []byte, into any) error {
	target := reflect.ValueOf(into).Elem()
	if target.SetZero(); content != nil && fastpath.Enabled() && (decoder{isSourceImmutable: true}).decodeValue(getTypeInfo(target.Type()), content, target) {
		return nil
	}
	if target.SetZero(); text == nil {
		text = jsonvalue.Encode(content)
	}
	return kjson.UnmarshalCaseSensitivePreserveInts(text, into)
}

type decoder struct {
	// isSourceImmutable allows results to be cached by the address of their source.
	isSourceImmutable bool
}

// decodeValue returns false if source needs upstream's decoder, as for a type mismatch or an unknown field.
func (d decoder) decodeValue(info *typeInfo, source any, into reflect.Value) bool {
	switch {
	case info.hasCustomJSON:
		return decodeCustom(source, into.Addr().Interface())
	case source == nil:
		return true
	case info.isUnsupported:
		return false
	case into.Kind() == reflect.Pointer:
		into.Set(reflect.New(into.Type().Elem()))
		return d.decodeValue(info.elem, source, into.Elem())
	}
	switch source := source.(type) {
	case string:
		if into.Kind() == reflect.String {
			into.SetString(source)
			return true
		}
		if into.Type() == reflect.TypeFor[[]byte]() {
			data, err := base64.StdEncoding.DecodeString(source)
			into.SetBytes(data)
			return err == nil
		}
	case bool:
		if into.Kind() == reflect.Bool {
			into.SetBool(source)
			return true
		}
	case int64:
		if into.CanInt() && !into.OverflowInt(source) {
			into.SetInt(source)
			return true
		}
	case []any:
		return into.Kind() == reflect.Slice && d.decodeSlice(info, source, into)
	case map[string]any:
		if info.copyValue != nil && d.isSourceImmutable {
			return d.decodeCached(info, source, into)
		}
		return into.Kind() == reflect.Struct && d.decodeStruct(info, source, into) || into.Kind() == reflect.Map && d.decodeMap(info, source, into)
	}
	return false
}

func decodeCustom(source, into any) bool {
	t, isTime := into.(*metav1.Time)
	if text, isText := source.(string); isTime && isText {
		parsed, err := time.Parse(time.RFC3339, text)
		t.Time = parsed.Local()
		return err == nil
	}
	if _, isSet := into.(*metav1.FieldsV1); isSet && reflect.ValueOf(source).Kind() == reflect.Map {
		return into.(json.Unmarshaler).UnmarshalJSON(encodeFieldSet(source)) == nil
	}
	return into.(json.Unmarshaler).UnmarshalJSON(jsonvalue.Encode(source)) == nil
}

func (d decoder) decodeSlice(info *typeInfo, source []any, into reflect.Value) bool {
	into.Set(reflect.MakeSlice(into.Type(), len(source), len(source)))
	for i, item := range source {
		if !d.decodeValue(info.elem, item, into.Index(i)) {
			return false
		}
	}
	return true
}

func (d decoder) decodeStruct(info *typeInfo, source map[string]any, into reflect.Value) bool {
	for name, value := range source {
		if f := info.fieldsByName[name]; f == nil || !d.decodeValue(f.typeInfo, value, into.FieldByIndex(f.index)) {
			return false
		}
	}
	return true
}

func (d decoder) decodeMap(info *typeInfo, source map[string]any, into reflect.Value) bool {
	if target, ok := into.Addr().Interface().(*map[string]string); ok {
		stringMap := make(map[string]string, len(source))
		for name, item := range source {
			if stringMap[name], ok = item.(string); !ok {
				return false
			}
		}
		*target = stringMap
		return true
	}
	into.Set(reflect.MakeMapWithSize(into.Type(), len(source)))
	key, value := reflect.New(into.Type().Key()).Elem(), reflect.New(into.Type().Elem()).Elem()
	for name, item := range source {
		if value.SetZero(); !d.decodeValue(info.elem, item, value) {
			return false
		}
		key.SetString(name)
		into.SetMapIndex(key, value)
	}
	return true
}
