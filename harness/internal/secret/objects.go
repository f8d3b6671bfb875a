package secret

import (
	"cmp"
	"encoding/base64"
	"os"
	"slices"

	"github.com/levelcheck/levelcheck/internal/jsonvalue"
	"github.com/levelcheck/levelcheck/models/api"
)

// substituteText replaces a placeholder that has no source.
const substituteText = "substitute"

// IsSecret reports whether object is a core Secret.
func IsSecret(object api.Object) bool {
	return object.GetKind() == "Secret" && object.GetAPIVersion() == "v1"
}

// RewriteValues returns a copy of secret in which rewrite has replaced each value that is not empty. field is
// "data", whose values are in base64, or "stringData".
func RewriteValues(secret api.Object, rewrite func(field, key, value string) string) api.Object {
	secret = secret.DeepCopy()
	for _, field := range []string{"data", "stringData"} {
		values := jsonvalue.Get[map[string]any](secret.Object, field)
		for key := range values {
			if value := jsonvalue.Get[string](values, key); value != "" {
				values[key] = rewrite(field, key, value)
			}
		}
	}
	return secret
}

// RedactObjects returns a copy of objects that is safe to save. It has placeholders for the values of the Secrets
// in objects and in others, and of sensitive environment variables.
func RedactObjects(objects, others []api.Object) []api.Object {
	sources := slices.Concat(objects, others)
	for i, source := range sources {
		if !IsSecret(source) {
			sources[i] = rewriteStrings(source, removeFreeText)
		}
	}
	set := NewSet(sources, nil, os.Environ())
	redacted := rewriteStrings(objects, func(_, text string) string { return set.replace(text, 0, scheduleMode) })
	for i, object := range objects {
		if !IsSecret(object) {
			continue
		}
		// In a Secret's own fields, short and weak values are secrets too.
		redacted[i] = RewriteValues(redacted[i], func(field, key, _ string) string {
			name := object.GetNamespace() + "/" + object.GetName() + "/" + key
			if field == "data" {
				name += " base64"
			}
			return placeholderPrefix + name + placeholderSuffix
		})
	}
	return redacted
}

// removeFreeText keeps the words of a command line or a file, which may include a password, from counting as public.
func removeFreeText(_, text string) string {
	if namePattern.FindString(text) != text {
		return ""
	}
	return text
}

// RestoreObjects replaces the placeholders in redacted with the values of the Secrets in sources and of the
// environment. If sources lacks a Secret's name, another Secret with the same key provides the value, so that a
// certificate with a generated name still parses.
func RestoreObjects(redacted, sources []api.Object) []api.Object {
	valueByKey := map[string]string{}
	for _, source := range sources {
		if IsSecret(source) {
			visitValues(source.Object, func(key, value string) { valueByKey[key] = cmp.Or(valueByKey[key], value) })
		}
	}
	sources = slices.Clip(sources)
	for _, object := range redacted {
		if !IsSecret(object) {
			continue
		}
		sources = append(sources, RewriteValues(object, func(field, key, _ string) string {
			value := cmp.Or(valueByKey[key], substituteText+"-"+key)
			if field == "data" {
				return base64.StdEncoding.EncodeToString([]byte(value))
			}
			return value
		}))
	}
	set := NewSet(sources, nil, os.Environ())
	return rewriteStrings(redacted, func(_, text string) string {
		return placeholderPattern.ReplaceAllStringFunc(text, func(placeholder string) string { return cmp.Or(set.texts[placeholder], substituteText) })
	})
}
