package history

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/levelcheck/levelcheck/models/api"
)

// Fields maps paths, such as "status.conditions[Ready].status", to an object's values. List items are keyed by
// their type, name or value, so their order is not represented. Values are strings, numbers and booleans. An
// item that is keyed by its value maps to Present.
type Fields map[string]any

// Present is the value of a list item that is keyed by its own value.
const Present = present(true)

type present bool

// FlattenObject returns the fields of o, without the metadata that only the server sets. o may be nil.
func FlattenObject(o api.Object) Fields {
	f := Fields{}
	if o == nil {
		return f
	}
	for name, v := range o.Object {
		switch name {
		case "apiVersion", "kind":
		case "metadata":
			meta, _ := v.(map[string]any)
			for _, name := range []string{"labels", "annotations", "finalizers", "ownerReferences", "deletionTimestamp"} {
				if v := meta[name]; v != nil {
					f.addValue("metadata."+name, v)
				}
			}
		default:
			f.addValue(name, v)
		}
	}
	return f
}

func (f Fields) addValue(path string, v any) {
	switch v := v.(type) {
	case nil:
	case map[string]any:
		for name, child := range v {
			f.addValue(path+"."+name, child)
		}
	case []any:
		f.addList(path, v)
	default:
		f[path] = v
	}
}

func (f Fields) addList(path string, items []any) {
	for _, key := range []string{"type", "name"} {
		if names := listItemNames(items, key); names != nil {
			for i, item := range items {
				f.addValue(path+"["+names[i]+"]", item)
			}
			return
		}
	}
	for _, item := range items {
		name := path + "[" + formatItemName(item) + "]"
		unique := name
		for n := 2; f[unique] != nil; n++ {
			unique = name + "#" + strconv.Itoa(n)
		}
		f[unique] = Present
	}
}

// listItemNames returns each item's value for key, or nil if a value is missing or duplicated.
func listItemNames(items []any, key string) []string {
	var names []string
	for _, item := range items {
		fields, _ := item.(map[string]any)
		name, _ := fields[key].(string)
		if name == "" || slices.Contains(names, name) {
			return nil
		}
		names = append(names, name)
	}
	return names
}

func formatItemName(item any) string {
	text, ok := item.(string)
	if !ok {
		data, _ := json.Marshal(item) // It was decoded from JSON.
		text = string(data)
	}
	return fmt.Sprint(MaskTimestamps(text))
}

var timestampPattern = regexp.MustCompile(`^\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d| [+-]\d{4} \w+)?`)

// MaskTimestamps returns v with every timestamp in it replaced by "<time>".
func MaskTimestamps(v any) any {
	const colonOffset = len("2006-01-02T15")
	text, _ := v.(string)
	var masked strings.Builder
	copiedLength := 0
	// An unanchored search takes 30 ms for each megabyte, so the pattern is tried only where the two colons fit.
	for start := 0; start+colonOffset+3 < len(text); start++ {
		if text[start+colonOffset] != ':' || text[start+colonOffset+3] != ':' || start < copiedLength {
			continue
		}
		if match := timestampPattern.FindString(text[start:]); match != "" {
			masked.WriteString(text[copiedLength:start] + "<time>")
			copiedLength = start + len(match)
		}
	}
	if copiedLength == 0 {
		return v
	}
	return masked.String() + text[copiedLength:]
}

// Difference is a field that differs between two versions. Old or New is nil if the field is absent there.
type Difference struct {
	Path     string
	Old, New any
}

// Diff returns the differences from f to g, sorted by path.
func (f Fields) Diff(g Fields) []Difference {
	var diff []Difference
	for path, v := range f {
		if g[path] != v {
			diff = append(diff, Difference{path, v, g[path]})
		}
	}
	for path, v := range g {
		if f[path] == nil {
			diff = append(diff, Difference{path, nil, v})
		}
	}
	slices.SortFunc(diff, func(a, b Difference) int { return cmp.Compare(a.Path, b.Path) })
	return diff
}

// String returns, for example, "spec.replicas: 1 -> 5", "spec.replicas=1" or "-spec.replicas".
func (d Difference) String() string {
	switch {
	case d.New == nil:
		return "-" + d.Path
	case d.New == Present:
		return "+" + d.Path
	case d.Old == nil:
		return d.Path + "=" + FormatValue(d.New)
	}
	return d.Path + ": " + FormatValue(d.Old) + " -> " + FormatValue(d.New)
}

// FormatValue formats a field's value for a message.
func FormatValue(v any) string {
	switch v := v.(type) {
	case nil:
		return "absent"
	case present:
		return "present"
	case string:
		return strconv.Quote(v)
	}
	return fmt.Sprint(v)
}
