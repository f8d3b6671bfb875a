package properties

import (
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/levelcheck/levelcheck/harness/history"
)

// MatchesID reports whether pattern is id, or a prefix of id that ends at a "/", "." or "[".
func MatchesID(pattern, id string) bool {
	rest, ok := strings.CutPrefix(id, pattern)
	return ok && (rest == "" || strings.ContainsRune("/.[", rune(rest[0])))
}

// IsCoveredBy reports whether pattern, an entry of Config.Accept, covers a finding of the named property.
func (f *Finding) IsCoveredBy(propertyName, pattern string) bool {
	id := strings.TrimSuffix(propertyName+"/"+f.About, "/")
	// Truncating a long name can remove whatever distinguishes an owner's children, so any name covers them.
	if f.object != nil && len(f.object.getRoot().key.Name) > maxOrdinaryNameLength {
		if stem, hasName := strings.CutSuffix(id, f.object.getRelativeName()); hasName && strings.HasPrefix(pattern, stem) {
			return true
		}
	}
	return MatchesID(pattern, id) ||
		propertyName == noPanicName && f.Source != "" && pattern == propertyName+"/"+filepath.Base(f.Source)
}

// IsIgnored reports whether an entry of e.Ignore covers a finding of the named property. An entry is
// "Kind", "Kind.path", either of these after "property/", or a finding's ID.
func (e *Evidence) IsIgnored(propertyName string, finding *Finding) bool {
	return slices.ContainsFunc(e.Ignore, func(entry string) bool {
		field, isScoped := strings.CutPrefix(entry, propertyName+"/")
		if isScoped && finding.IsCoveredBy(propertyName, entry) {
			return true
		}
		kind, path, _ := strings.Cut(field, ".")
		return finding.object != nil && finding.class != noProgress && kind == finding.object.key.Kind && (path == "" || hasPathPrefix(finding.path, path))
	})
}

// FormatIgnoreHint returns the line of harness.Config that declares the findings with these IDs as intended.
func FormatIgnoreHint(ids ...string) string { return fmt.Sprintf("Ignore: %#v", ids) }

// FormatCrashAbout returns Finding.About for a crash in the qualified function at source ("file:line").
func FormatCrashAbout(source, function string) string {
	if source == "" {
		return "exit"
	}
	file, _, _ := strings.Cut(filepath.Base(source), ":")
	_, name, _ := strings.Cut(function[strings.LastIndex(function, "/")+1:], ".")
	// The numbers of closures change with unrelated edits.
	return strings.TrimSuffix(file+"/"+closureSuffixPattern.ReplaceAllString(name, ""), "/")
}

var closureSuffixPattern = regexp.MustCompile(`(\.(func|gowrap|deferwrap)?\d+|-range\d+)+`)

// formatAbout returns "Kind.path/name", where name is the object's name relative to its owner. A field of
// an object without an owner needs no name.
func formatAbout(object *objectRecord, path string) string {
	about := strings.TrimSuffix(object.key.Kind+"."+trimPath(path), ".")
	if object.role == history.User && path != "" {
		return about
	}
	return about + "/" + object.getRelativeName()
}

// trimPath cuts path at its first list item, whose key may be generated. It keeps the type of a condition.
func trimPath(path string) string {
	list, item, isInList := strings.Cut(path, "[")
	if isInList && isConditionPath(path) && strings.HasSuffix(list, "onditions") {
		conditionType, _, _ := strings.Cut(item, "]")
		return list + "[" + conditionType + "]"
	}
	return list
}

func isConditionPath(path string) bool {
	return hasPathPrefix(path, "status") && strings.Contains(path, "onditions[")
}

// hasPathPrefix reports whether path is the field prefix, or lies inside it.
func hasPathPrefix(path, prefix string) bool {
	rest, ok := strings.CutPrefix(path, prefix)
	return ok && (rest == "" || rest[0] == '.' || rest[0] == '[')
}

// getRelativeName returns the object's name with "{owner}" in place of its owner's name, and "*" in place
// of each part that varies: an index, a hash, a random suffix, or a value from the owner's spec. A user's
// object is "{self}".
func (r *objectRecord) getRelativeName() string {
	if r.role == history.User {
		return "{self}"
	}
	if r.relativeName != "" {
		return r.relativeName
	}
	name, root := r.key.Name, r.getRoot()
	if prefix := r.latest.GetGenerateName(); prefix != "" {
		name = strings.TrimRight(prefix, "-.") + "-*"
	}
	if root != r {
		name = restoreOwnerName(name, root.key.Name)
	}
	parts := splitName(name)
	if root != r {
		parts = replaceParts(parts, splitName(root.key.Name), "{owner}")
		parts = replaceParts(parts, splitName(root.key.Namespace), "{namespace}")
		for _, value := range root.listSpecStrings() {
			parts = replaceParts(parts, splitName(value), "*")
		}
	}
	for i, part := range parts {
		if variablePartPattern.MatchString(part) {
			parts[i] = "*"
		}
	}
	r.relativeName = strings.Join(slices.CompactFunc(parts, func(a, b string) bool { return a == "*" && b == "*" }), "-")
	return r.relativeName
}

// minTruncatedNameLength is the length from which a common prefix is not a coincidence.
const minTruncatedNameLength = 20

// restoreOwnerName returns name with ownerName in place of a truncated copy of it.
func restoreOwnerName(name, ownerName string) string {
	if len(ownerName) > maxOrdinaryNameLength && !strings.Contains(name, ownerName) {
		for length := len(ownerName) - 1; length >= minTruncatedNameLength; length-- {
			if strings.Contains(name, ownerName[:length]) {
				return strings.Replace(name, ownerName[:length], ownerName+"-", 1)
			}
		}
	}
	return name
}

// variablePartPattern matches a number, a hexadecimal or alphanumeric hash, and Kubernetes' random strings,
// which have no vowels.
var variablePartPattern = regexp.MustCompile(`^(\d+|[0-9a-f]{8,}|[^aeiou{}]{5,}|.*\d.*[a-z].*\d.*)$`)

func splitName(name string) []string {
	return strings.FieldsFunc(name, func(r rune) bool { return r == '-' || r == '.' })
}

// replaceParts replaces the first occurrence of the sequence old in parts.
func replaceParts(parts, old []string, replacement string) []string {
	for i := 0; len(old) > 0 && i+len(old) <= len(parts); i++ {
		if slices.Equal(parts[i:i+len(old)], old) {
			return slices.Replace(parts, i, i+len(old), replacement)
		}
	}
	return parts
}

// listSpecStrings returns the sorted string values that the object's spec has had.
func (r *objectRecord) listSpecStrings() []string {
	values := map[string]bool{}
	var collect func(value any)
	collect = func(value any) {
		switch value := value.(type) {
		case string:
			values[value] = true
		case []any:
			for _, item := range value {
				collect(item)
			}
		case map[string]any:
			for _, child := range value {
				collect(child)
			}
		}
	}
	for _, version := range r.userVersions {
		collect(version.Object["spec"])
	}
	return slices.Sorted(maps.Keys(values))
}
