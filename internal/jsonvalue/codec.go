// Package jsonvalue decodes, encodes, compares and edits JSON values that consist of map[string]any,
// []any, string, bool, int64 and float64, like the content of an Unstructured object.
package jsonvalue

import (
	jsonv1 "encoding/json"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"math"

	kjson "sigs.k8s.io/json"
)

// maxExactInteger bounds the integers that a float64 represents exactly.
const maxExactInteger = 1 << 53

// Parse decodes data. It converts whole numbers to int64, as a round trip through storage does.
func Parse(data []byte) (any, error) {
	value, _, err := parseAs[any](data)
	return value, err
}

func parseAs[T any](data []byte) (value T, strictErrors []error, err error) {
	if json.Unmarshal(data, &value) == nil {
		if converted, isExact := convertIntegers(value); isExact {
			return Get[T](converted), nil, nil
		}
	}
	// Upstream's slower decoder handles duplicate fields, invalid UTF-8 and large integers, and
	// produces kube-apiserver's error messages.
	var fallback T
	strictErrors, err = kjson.UnmarshalStrict(data, &fallback)
	converted, _ := convertIntegers(fallback)
	return Get[T](converted), strictErrors, err
}

// ParseObject is Parse for an object. It returns an empty map for null. strictErrors lists duplicate fields.
func ParseObject(data []byte) (object map[string]any, strictErrors []error, err error) {
	if object, strictErrors, err = parseAs[map[string]any](data); object == nil && err == nil {
		object = map[string]any{}
	}
	return object, strictErrors, err
}

// convertIntegers replaces each whole float64 in value with an int64, in place. isExact is false if
// a float64 is so large that decoding may have rounded it.
func convertIntegers(value any) (converted any, isExact bool) {
	isExact = true
	switch v := value.(type) {
	case float64:
		if isExact = math.Abs(v) < maxExactInteger; isExact && v == math.Trunc(v) {
			return int64(v), true
		}
	case []any:
		for i, item := range v {
			item, ok := convertIntegers(item)
			v[i], isExact = item, isExact && ok
		}
	case map[string]any:
		for key, field := range v {
			item, ok := convertIntegers(field)
			if _, isInteger := item.(int64); isInteger {
				v[key] = item
			}
			isExact = isExact && ok
		}
	}
	return value, isExact
}

// Map keys are unique, so AllowDuplicateNames only disables a redundant check.
var marshalOptions = json.JoinOptions(json.Deterministic(true), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

// Encode returns the JSON of a value that Parse could return, with object keys sorted.
func Encode(value any) []byte { return mustMarshal(value, marshalOptions) }

// ComputeSizeBound returns an upper bound of the length of Encode(value), without the fields named excludedField.
func ComputeSizeBound(value any, excludedField string) int {
	// An escape sequence has up to 6 bytes for one. A number, or the punctuation around a value, has up to 32.
	const maxEscapeBytes, maxTokenBytes = 6, 32
	size := maxTokenBytes
	switch v := value.(type) {
	case string:
		size += maxEscapeBytes * len(v)
	case []any:
		for _, item := range v {
			size += ComputeSizeBound(item, excludedField)
		}
	case map[string]any:
		for key, field := range v {
			if key != excludedField {
				size += maxEscapeBytes*len(key) + ComputeSizeBound(field, excludedField)
			}
		}
	}
	return size
}

// Marshal returns the JSON of an API struct, with the semantics of encoding/json.
func Marshal(value any) []byte { return mustMarshal(value, jsonv1.DefaultOptionsV1()) }

func mustMarshal(value any, options json.Options) []byte {
	data, err := json.Marshal(value, options)
	if err != nil {
		panic(fmt.Sprintf("encoding a %T: %v", value, err))
	}
	return data
}
