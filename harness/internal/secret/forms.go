package secret

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"html"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// namedText is a string that reveals a secret. Saved files contain these names, so they must never change.
type namedText struct{ name, text string }

// minPartLength is the length of the shortest substring of a value that is redacted separately.
const minPartLength = 6

var (
	assignmentPattern = regexp.MustCompile(`^[\w.-]+ *[=:] *["']?(.*?)["']?$`)
	lastNumberPattern = regexp.MustCompile(`^(.*?)\d+(\D*)$`)
)

// listParts returns value and the substrings that an operator may extract from it.
func listParts(value string) []namedText {
	forms := []namedText{{"", value}}
	add := func(name, text string) {
		if len(text) >= minPartLength {
			forms = append(forms, namedText{name, text})
		}
	}
	trimmed := strings.TrimSpace(value)
	forms = append(forms, namedText{"trimmed", trimmed}, namedText{"password", getURLPassword(trimmed)})
	// A generated edit increments the last number and keeps the surrounding text.
	if match := lastNumberPattern.FindStringSubmatch(trimmed); match != nil {
		add("head", match[1])
		add("tail", match[2])
	}
	var document any
	if json.Unmarshal([]byte(value), &document) == nil {
		for i, text := range listStrings(document) {
			add(fmt.Sprint("string-", i+1), text)
		}
	} else if lines := strings.Split(trimmed, "\n"); len(lines) > 1 {
		for i, line := range lines {
			line = strings.TrimSpace(line)
			add(fmt.Sprint("line-", i+1), line)
			if match := assignmentPattern.FindStringSubmatch(line); match != nil {
				add(fmt.Sprint("value-", i+1), match[1])
			}
		}
	}
	return forms
}

func listStrings(document any) (texts []string) {
	switch v := document.(type) {
	case string:
		return []string{v}
	case []any:
		for _, item := range v {
			texts = append(texts, listStrings(item)...)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			texts = append(texts, listStrings(v[key])...)
		}
	}
	return texts
}

// listEncodings returns text in each encoding that objects, errors and logs commonly use.
func listEncodings(text string) []namedText {
	data := []byte(text)
	forms := []namedText{{"", text}, {"base64", base64.StdEncoding.EncodeToString(data)}}
	if len(text) < minLength {
		return forms
	}
	decimal := strings.Trim(fmt.Sprintf("%d", data), "[]")
	forms = append(forms,
		namedText{"hex", hex.EncodeToString(data)},
		namedText{"bytes", decimal}, namedText{"byte-list", strings.ReplaceAll(decimal, " ", ",")},
		namedText{"query", url.QueryEscape(text)}, namedText{"path", url.PathEscape(text)},
		namedText{"userinfo", url.User(text).String()},
		namedText{"base64url", base64.RawURLEncoding.EncodeToString(data)},
		namedText{"html", html.EscapeString(text)}, namedText{"single-quoted", strings.ReplaceAll(text, "'", "''")},
		namedText{"upper-hex", fmt.Sprintf("%X", data)}, namedText{"go-bytes", strings.Trim(fmt.Sprintf("%#v", data)[len("[]byte"):], "{}")},
	)
	// Quoting can be nested: JSON in a field, the field in a message, the message in the data of an HTML page.
	nested := []namedText{{"", text}}
	for range 3 {
		var next []namedText
		for _, n := range nested {
			jsonQuoted, _ := json.Marshal(n.text) // Marshaling a string cannot fail.
			goQuoted := strconv.Quote(n.text)
			next = append(next, namedText{n.name + " quoted", goQuoted[1 : len(goQuoted)-1]}, namedText{n.name + " json", string(jsonQuoted[1 : len(jsonQuoted)-1])})
		}
		nested = slices.DeleteFunc(next, func(n namedText) bool { return n.text == text })
		forms = append(forms, nested...)
	}
	// Inside a longer base64 string, such as that of "user:password", text starts at one of three byte offsets.
	for offset := 0; offset < 3 && len(text) >= minPartLength; offset++ {
		encoded := encodeAtOffset(text, offset)
		forms = append(forms, namedText{fmt.Sprint("base64-at-", offset), encoded},
			namedText{fmt.Sprint("base64url-at-", offset), strings.NewReplacer("+", "-", "/", "_").Replace(encoded)},
			namedText{fmt.Sprint("base64-twice-at-", offset), encodeAtOffset(encodeAtOffset(text, 0), offset)})
	}
	return forms
}

// encodeAtOffset returns the base64 characters that depend only on text when offset bytes precede it.
func encodeAtOffset(text string, offset int) string {
	encoded := base64.RawStdEncoding.EncodeToString(append(make([]byte, offset), text...))
	return encoded[(offset*8+5)/6 : (offset+len(text))*8/6]
}
