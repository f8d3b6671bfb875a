package gotype

import (
	"reflect"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/lru"

	"github.com/levelcheck/levelcheck/internal/jsonvalue"
)

// The key of each cache is the address of an immutable map, which the versions of an object share. The key keeps the
// map allocated, so its address is not reused.
var (
	// fieldSetCache holds the JSON of fieldsV1 maps, which are most of an object's size.
	fieldSetCache = lru.New(256)
	// structCache holds pointers to decoded values of the types in copyFunctions.
	structCache = lru.New(256)
)

// copyFunctions has the types that are several times cheaper to copy than to decode, and that most writes leave
// unchanged. An operator's own types are not among them, because their DeepCopy may be out of date.
var copyFunctions = map[reflect.Type]func(source, into any){
	reflect.TypeFor[corev1.PodSpec]():            newCopyFunction((*corev1.PodSpec).DeepCopyInto),
	reflect.TypeFor[metav1.ManagedFieldsEntry](): newCopyFunction((*metav1.ManagedFieldsEntry).DeepCopyInto),
}

func newCopyFunction[T any](deepCopyInto func(source, into *T)) func(source, into any) {
	return func(source, into any) { deepCopyInto(source.(*T), into.(*T)) }
}

func (d decoder) decodeCached(info *typeInfo, source map[string]any, into reflect.Value) bool {
	key := reflect.ValueOf(source).UnsafePointer()
	decoded, _ := structCache.Get(key)
	if reflect.TypeOf(decoded) != into.Addr().Type() {
		value := reflect.New(into.Type())
		if !d.decodeStruct(info, source, value.Elem()) {
			return false
		}
		decoded = value.Interface()
		structCache.Add(key, decoded)
	}
	info.copyValue(decoded, into.Addr().Interface())
	return true
}

func encodeFieldSet(set any) []byte {
	key := reflect.ValueOf(set).UnsafePointer()
	text, cached := fieldSetCache.Get(key)
	if !cached {
		text = jsonvalue.Encode(set)
		fieldSetCache.Add(key, text)
	}
	return text.([]byte)
}
