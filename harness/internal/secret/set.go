// Package secret redacts the values of Secrets and of sensitive environment variables. Each value is
// replaced by a placeholder that names its source, so that a saved schedule can be restored.
package secret

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/levelcheck/levelcheck/internal/jsonvalue"
)

// A placeholder is, for example, "((secret default/db/password))" or "((secret $API_TOKEN base64))". It needs
// no escaping in YAML, JSON or HTML. The empty placeholder escapes a literal "((secret ".
const placeholderPrefix, placeholderSuffix = "((secret ", "))"

// minLength is the length of the shortest text that is redacted outside a Secret's own fields. A
// shorter one would match by chance, which would reveal it.
const minLength = 4

// Set holds the secret values of one test, in all their encodings.
type Set struct {
	// texts maps each placeholder to its text, and placeholders maps each text to its first placeholder.
	texts, placeholders map[string]string
	// formsByPrefix indexes the texts by their first minLength bytes.
	formsByPrefix map[string][]string
	getVocabulary func() *vocabulary
}

// NewSet collects the values of the Secrets in objects and of the sensitive variables in environment.
// The names in objects and in the JSON form of schemas are public.
func NewSet(objects []*unstructured.Unstructured, schemas any, environment []string) *Set {
	s := &Set{texts: map[string]string{placeholderPrefix + placeholderSuffix: placeholderPrefix}, placeholders: map[string]string{}, formsByPrefix: map[string][]string{}}
	for _, object := range objects {
		if object.GetKind() == "Secret" && object.GetAPIVersion() == "v1" {
			s.addSecret(object)
		}
	}
	fileSecrets := maps.Clone(s.placeholders)
	for _, entry := range slices.Sorted(slices.Values(environment)) {
		name, value, _ := strings.Cut(entry, "=")
		if isSensitive(name) {
			s.addValue("$"+name, value)
		} else if password := getURLPassword(value); password != "" {
			s.addValue("$"+name+" password", password)
		}
	}
	s.getVocabulary = sync.OnceValue(func() *vocabulary {
		known := &vocabulary{words: map[string]bool{}}
		known.text.WriteString(commonWords)
		known.addWords(strings.Fields(builtInNames)...)
		document, _ := jsonvalue.Parse(jsonvalue.Marshal([]any{objects, schemas})) // Marshal returns valid JSON.
		known.addDocument("", document, func(value string) bool { return fileSecrets[value] != "" })
		return known
	})
	return s
}

func (s *Set) clone() *Set {
	copied := &Set{maps.Clone(s.texts), maps.Clone(s.placeholders), map[string][]string{}, s.getVocabulary}
	for prefix, forms := range s.formsByPrefix {
		copied.formsByPrefix[prefix] = slices.Clip(forms)
	}
	return copied
}

func (s *Set) addSecret(object *unstructured.Unstructured) {
	for _, field := range []string{"stringData", "data"} {
		values, _ := object.Object[field].(map[string]any)
		for _, key := range slices.Sorted(maps.Keys(values)) {
			name := object.GetNamespace() + "/" + object.GetName() + "/" + key
			value := fmt.Sprint(values[key])
			// A value that is not base64 is invalid, and the server quotes it in its error.
			if decoded, err := base64.StdEncoding.DecodeString(value); field == "data" && err == nil {
				s.addValue(name, string(decoded))
				s.addText(name+" as written", value)
			} else if values[key] != nil {
				s.addValue(name, value)
			}
		}
	}
}

func (s *Set) addValue(name, value string) {
	// A key may be in both data and stringData, and a Secret in two files.
	for s.texts[placeholderPrefix+name+placeholderSuffix] != "" {
		name += "+"
	}
	s.addForms(name, value)
}

func (s *Set) addForms(name, value string) {
	for _, part := range listParts(value) {
		for _, form := range listEncodings(part.text) {
			s.addText(strings.Join(strings.Fields(name+" "+part.name+" "+form.name), " "), form.text)
		}
	}
}

func (s *Set) addText(name, text string) {
	if text == "" {
		return
	}
	name = placeholderPrefix + strings.NewReplacer("(", "_", ")", "_").Replace(name) + placeholderSuffix
	s.texts[name] = text
	if len(text) >= minLength && s.placeholders[text] == "" {
		s.formsByPrefix[text[:minLength]] = append(s.formsByPrefix[text[:minLength]], text)
	}
	s.placeholders[text] = cmp.Or(s.placeholders[text], name)
}

var (
	sensitiveNamePattern = regexp.MustCompile(`(?i)(token|secret|password|passwd|passphrase|credential|apikey)s?(_|$)|(^|_)(key|pass|auth|dsn|pat)(_|$)|_pwd$`)
	locationNamePattern  = regexp.MustCompile(`(?i)_(file|path|dir|sock|name|namespace|enabled|type|mode)$`)
)

// isSensitive reports whether the variable name suggests a secret value and not the location of one.
func isSensitive(name string) bool {
	return sensitiveNamePattern.MatchString(name) && !locationNamePattern.MatchString(name)
}

func getURLPassword(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return ""
	}
	password, _ := u.User.Password()
	return password
}
