package jsonvalue

import (
	"regexp"
	"strconv"

	jsonpatch "github.com/evanphx/json-patch/v5"
)

var lastNumberPattern = regexp.MustCompile(`^(.*?)(\d{1,9})(\D*)$`)

// IncrementText returns text with increment added to its last number, which keeps the format of a version, a
// quantity or a duration. If text has no number, it appends increment+1.
func IncrementText(text string, increment int) string {
	parts := lastNumberPattern.FindStringSubmatch(text)
	if parts == nil {
		return text + strconv.Itoa(increment+1)
	}
	number, _ := strconv.Atoi(parts[2]) // It has at most nine digits.
	return parts[1] + strconv.Itoa(number+increment) + parts[3]
}

// ChangeScalar returns another value of the same type, or nil if value is not a scalar.
func ChangeScalar(value any) any {
	switch value := value.(type) {
	case string:
		return IncrementText(value, 1)
	case int64:
		return value + 1
	case float64:
		return value + 1
	case bool:
		return !value
	}
	return nil
}

// CreateMergePatch returns the JSON merge patch that transforms from into to.
func CreateMergePatch(from, to map[string]any) map[string]any {
	// All three are valid JSON objects.
	data, _ := jsonpatch.CreateMergePatch(Marshal(from), Marshal(to))
	patch, _, _ := ParseObject(data)
	return patch
}
