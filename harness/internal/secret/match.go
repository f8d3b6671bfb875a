package secret

import (
	"regexp"
	"strings"
)

// matchMode selects the rules for one kind of output.
type matchMode int

const (
	// textMode also redacts truncated and overlapping values.
	textMode matchMode = iota
	// idMode never redacts a plain word, so that finding IDs do not depend on passwords.
	idMode
	// scheduleMode is reversible.
	scheduleMode
)

const (
	// minTruncatedLength is the length of the shortest prefix of a value that is redacted.
	minTruncatedLength = 10
	// commonWords occur inside the names and field paths of most clusters.
	commonWords = "example password secret admin test metadata template configmap containers replicas status conditions " +
		"annotations labels finalizers service deployment kubernetes controller manager database"
	// builtInNames are printed by levelcheck or Kubernetes in any test.
	builtInNames = "default kube system cluster local svc operator user create update patch delete status cache true false True False"
)

var (
	wordPattern      = regexp.MustCompile(`^(\pL{1,10}|\d{1,5})$`)
	namePattern      = regexp.MustCompile(`[\pL\pN]+([-._/][\pL\pN]+)*`)
	fieldNamePattern = regexp.MustCompile(`^\pL+$`)
	identityPattern  = regexp.MustCompile(`(?i)^(name|namespace|kind|group|apiVersion|plural)$`)

	nameBeforePattern    = regexp.MustCompile(`[\pL\pN][-._/]?$`)
	nameAfterPattern     = regexp.MustCompile(`^[-._/]?[\pL\pN]`)
	escapeBeforePattern  = regexp.MustCompile(`(\\[nrt]|\\u[0-9a-f]{4}|%[0-9A-F]{2})$`)
	credentialKeyPattern = regexp.MustCompile(`(?i)(pass|password|passwd|pwd|token|secret)(]\.value)?\\*"? ?[=:] ?\\*["']?$`)
)

func splitName(name string) []string {
	return strings.FieldsFunc(name, func(r rune) bool { return strings.ContainsRune("-._", r) })
}

// vocabulary holds the names and words that a test's files contain outside of Secret data.
type vocabulary struct {
	words map[string]bool
	// text is all words in lower case, for substring searches.
	text strings.Builder
}

func (v *vocabulary) addWords(words ...string) {
	for _, word := range words {
		if !v.words[word] {
			v.words[word] = true
			v.text.WriteString(" " + strings.ToLower(word))
		}
	}
}

// addDocument adds the field names, identifiers and plain words in value, which is the field key.
func (v *vocabulary) addDocument(key string, value any, isFileSecret func(string) bool) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			v.addDocument(key, item, isFileSecret)
		}
	case map[string]any:
		for field, item := range value {
			if fieldNamePattern.MatchString(field) {
				v.addWords(field)
			}
			if field != "description" && (value["kind"] != "Secret" || field == "metadata") {
				v.addDocument(field, item, isFileSecret)
			}
		}
	case string:
		if identityPattern.MatchString(key) {
			v.addWords(value)
		}
		for _, name := range namePattern.FindAllString(value, -1) {
			if strings.EqualFold(key, "name") && !strings.Contains(name, ".") {
				v.addWords(splitName(name)...)
			} else if wordPattern.MatchString(name) && !isFileSecret(value) {
				v.addWords(name)
			}
		}
	}
}

// isPublic reports whether value consists of known words and fewer than minLength other bytes.
func (v *vocabulary) isPublic(value string) bool {
	knownCount, unknownLength := 0, 0
	for _, segment := range splitName(value) {
		if v.words[segment] {
			knownCount++
		} else {
			unknownLength += len(segment)
		}
	}
	return v.words[value] || knownCount > 0 && unknownLength < minLength
}

// isFalseMatch reports whether text[start:end] is other data that equals a weak secret, such as
// the namespace "default", or "example" in "reports.example.com".
func (s *Set) isFalseMatch(text string, start, end int, mode matchMode) bool {
	before, value, after := text[max(0, start-32):start], text[start:end], text[end:]
	known := s.getVocabulary()
	isPublic, isWord := known.isPublic(value), wordPattern.MatchString(value)
	isCommon := isWord && (value[0] <= '9' || strings.Contains(known.text.String(), strings.ToLower(value)))
	switch {
	case mode == idMode:
		return isPublic || isWord
	case !isPublic && !isCommon:
		return false
	case nameBeforePattern.MatchString(before) && !escapeBeforePattern.MatchString(before), nameAfterPattern.MatchString(after):
		return true
	case isPublic && mode == scheduleMode && strings.HasPrefix(s.placeholders[value], placeholderPrefix+"$"):
		return true // A saved file must not depend on an unrelated environment variable.
	}
	return isPublic && !credentialKeyPattern.MatchString(before) && (!strings.HasSuffix(before, ":") || !strings.HasPrefix(after, "@"))
}

// findMatch returns the length and the placeholder of the longest secret at text[start:], or 0.
func (s *Set) findMatch(text string, start int, mode matchMode) (length int, placeholder string) {
	rest := text[start:]
	for _, form := range s.formsByPrefix[rest[:min(len(rest), minLength)]] {
		n := minLength
		for n < min(len(form), len(rest)) && form[n] == rest[n] {
			n++
		}
		switch {
		case n < length:
		case n == len(form) && !s.isFalseMatch(text, start, start+n, mode):
			length, placeholder = n, s.placeholders[form]
		case n > length && n < len(form) && mode == textMode && n >= minTruncatedLength &&
			!nameAfterPattern.MatchString(rest[n:]) && !s.isFalseMatch(text, start, start+n, mode):
			length, placeholder = n, strings.TrimSuffix(s.placeholders[form], placeholderSuffix)+" truncated"+placeholderSuffix
		}
	}
	return length, placeholder
}

// replace returns text[start:] with placeholders for its secrets. text[:start] is only context.
func (s *Set) replace(text string, start int, mode matchMode) string {
	var result strings.Builder
	for i, end := start, start; i < len(text); i++ {
		if i < end && mode == scheduleMode {
			continue
		}
		length, placeholder := s.findMatch(text, i, mode)
		if length == 0 && i >= end && strings.HasPrefix(text[i:], placeholderPrefix) {
			length, placeholder = len(placeholderPrefix), placeholderPrefix+placeholderSuffix
			if mode != scheduleMode { // An existing placeholder stays as it is.
				length = max(length, strings.Index(text[i:], placeholderSuffix)+len(placeholderSuffix))
				result.WriteString(text[i : i+length])
				i += length - 1
				continue
			}
		}
		if i >= end && length > 0 {
			result.WriteString(placeholder)
		} else if i >= end {
			result.WriteByte(text[i])
		}
		end = max(end, i+length)
	}
	return result.String()
}

// Redact replaces every secret value in text. It is idempotent.
func (s *Set) Redact(text string) string { return s.replace(text, 0, textMode) }
